/* Threads map shared and private data, while others launch regions on both. Each checks what must
   hold in any interleaving. The arguments are a seed and the number of rounds. */
#include <assert.h>
#include <offmap.h>
#include <omp.h>
#include <openacc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 12, N = 64, TABLES = 4 };

struct holder { long *p; };

static unsigned seed, rounds;
/* The tables are never written, and come and go. The others stay. Each thread has one tally. */
static long *tables[TABLES], *tallies;
static struct holder *shared;

static long *numbers(long first)
{
    long *cells = malloc(N * sizeof *cells);
    for (int i = 0; i < N; i++)
        cells[i] = first + i;
    return cells;
}

static long on_device(long *host)
{
    long value;
    acc_memcpy_from_device(&value, acc_deviceptr(host), sizeof value);
    return value;
}

/* A hit must find the block filled, even if another thread has only just created it. */
static void hold_a_table(int which, int at)
{
    long *table = tables[which];
    acc_copyin(table, N * sizeof *table);
    assert(offmap_dynamic_count(table) > 0 && on_device(table + at) == which + at);
    acc_delete(table + at, sizeof *table);
}

static void read_a_table(int which, int at)
{
    long *table = tables[which], seen;
    if (at % 2) {
#pragma acc serial copyin(table[0:N]) copyout(seen)
        seen = table[at];
    } else {
#pragma omp target map(to: table[0:N]) map(from: seen)
        seen = table[at];
    }
    assert(seen == which + at);
}

/* Every thread attaches the same pointer, whose target comes and goes. */
static void follow_the_shared_pointer(int at)
{
    struct holder *s = shared;
    long seen;
#pragma acc serial copyin(s->p[0:N]) copyout(seen)
    seen = s->p[at];
    assert(seen == -N + at);
}

static void copy_private_data_deeply(long first, int at)
{
    struct holder s = {numbers(first)};
#pragma acc enter data copyin(s)
#pragma acc enter data copyin(s.p[0:N])
    assert(offmap_attachment_count(&s.p) == 1);
#pragma acc serial present(s)
    s.p[at] *= 2;
#pragma acc exit data copyout(s.p[0:N])
#pragma acc exit data delete(s)
    assert(s.p[at] == 2 * (first + at) && !acc_is_present(&s, sizeof s));
    free(s.p);
}

/* Three threads share each queue, and so run one another's work. */
static void queue_private_data(int queue, long first, int at)
{
    long *own = numbers(first);
#pragma acc enter data copyin(own[0:N]) async(queue)
#pragma acc serial present(own[0:N]) async(queue)
    own[at] += 5;
#pragma acc exit data copyout(own[0:N]) async(queue)
    at % 8 ? acc_wait(queue) : acc_wait_all();
    assert(own[at] == first + at + 5);
    free(own);
}

static void use_device_memory(long value, int cells)
{
    long *memory = acc_malloc(cells * 40 * sizeof *memory), seen;
    acc_memcpy_to_device(memory, &value, sizeof value);
#pragma acc serial deviceptr(memory) copyout(seen)
    seen = *memory;
    acc_free(memory);
    assert(seen == value);
}

static void count(long *tally)
{
    long expected = ++*tally;
#pragma acc update device(tally[0:1])
#pragma acc serial present(tally[0:1])
    ++*tally;
#pragma acc update self(tally[0:1])
    assert(*tally == expected + 1);
}

static void *work(void *argument)
{
    long thread = (long)argument;
    unsigned state = seed * THREADS + thread;
    for (long round = 0; round < rounds; round++) {
        int which = rand_r(&state) % TABLES, at = rand_r(&state) % N;
        switch (rand_r(&state) % 9) {
        case 0: read_a_table(which, at); break;
        case 1: follow_the_shared_pointer(at); break;
        case 2: copy_private_data_deeply(round, at); break;
        case 3: queue_private_data(thread / 3, round, at); break;
        case 4: use_device_memory(round, at + 1); break;
        case 5: count(&tallies[thread]); break;
        default: hold_a_table(which, at);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    seed = atoi(argv[1]), rounds = atoi(argv[2]);
    for (int which = 0; which < TABLES; which++)
        tables[which] = numbers(which);
    tallies = numbers(0), shared = &(struct holder){numbers(-N)};

    size_t free_memory = acc_get_property(0, acc_device_nvidia, acc_property_free_memory);
    acc_copyin(tallies, N * sizeof *tallies), acc_copyin(shared, sizeof *shared);
    for (long thread = 0; thread < THREADS; thread++)
        pthread_create(&threads[thread], NULL, work, (void *)thread);
    for (long thread = 0; thread < THREADS; thread++)
        pthread_join(threads[thread], NULL);

    assert(offmap_attachment_count(&shared->p) == 0);
    acc_delete(tallies, N * sizeof *tallies), acc_delete(shared, sizeof *shared);
    size_t lost = free_memory - acc_get_property(0, acc_device_nvidia, acc_property_free_memory);
    printf("%zu blocks and %zu bytes are left\n", offmap_block_count(), lost);
}
