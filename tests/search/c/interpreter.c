/* Runs the steps in the file that its second argument names, through the calls that GCC makes for
   directives, and prints every cell after each. The first argument is the model. */
#include <offmap.h>
#include <openacc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { NUMBERS = 12, CELLS = 16, MOST_CLAUSES = 8 };
enum { DEVICE = -1, VALUE_KIND = 0x0d, IS_EXIT = 2, LAUNCH_QUEUE = 2 << 28, IS_POINTERS = 0x80 };

#define LIST size_t, void **, size_t *, unsigned short *
void GOACC_enter_data(int, LIST, int, int, ...), GOACC_exit_data(int, LIST, int, int, ...);
void GOACC_update(int, LIST, int, int, ...), GOACC_parallel_keyed(int, void (*)(void **), LIST, ...);
void GOACC_data_start(int, LIST), GOACC_data_end(void);
void GOMP_target_enter_exit_data(int, LIST, unsigned, void **);
void GOMP_target_update_ext(int, LIST, unsigned, void **);
void GOMP_target_ext(int, void (*)(void **), LIST, unsigned, void **, void **);
void GOMP_target_data_ext(int, LIST), GOMP_target_end_data(void);

static FILE *script;
static int is_openmp;
/* The gap keeps a biased pointer to the last numbers out of the pointers. */
static struct { uint64_t numbers[NUMBERS], gap[4], pointers[CELLS - NUMBERS]; } *memory;

static uint64_t *cell(long index)
{
    return index < NUMBERS ? &memory->numbers[index] : &memory->pointers[index - NUMBERS];
}

static long next(void)
{
    long number;
    return fscanf(script, "%ld", &number) == 1 ? number : 0;
}

/* The first word has a byte for each clause: how many of its cells to change. */
static void region(void **words)
{
    for (uintptr_t work = (uintptr_t)*words++; work; work >>= 8, words++)
        for (uint64_t *cells = *words, i = 0; i < (work & (IS_POINTERS - 1)); i++)
            cells[i] = work & IS_POINTERS ? 0 : 3 * cells[i] + 1;
}

static void construct(char kind)
{
    void *addresses[MOST_CLAUSES];
    size_t sizes[MOST_CLAUSES] = {0}, count = 0;
    unsigned short kinds[MOST_CLAUSES];
    int queue = next();
    if (kind == 'C')
        addresses[count] = (void *)next(), kinds[count++] = VALUE_KIND;
    for (long left = next(); left--; count++) {
        addresses[count] = cell(next());
        sizes[count] = next() * sizeof(uint64_t);
        kinds[count] = next() | 3 << 8;
    }
#define MAPS count, addresses, sizes, kinds
    if (is_openmp)
        switch (kind) {
        case 'E': return GOMP_target_enter_exit_data(DEVICE, MAPS, 0, NULL);
        case 'X': return GOMP_target_enter_exit_data(DEVICE, MAPS, IS_EXIT, NULL);
        case 'U': return GOMP_target_update_ext(DEVICE, MAPS, 0, NULL);
        case 'B': return GOMP_target_data_ext(DEVICE, MAPS);
        case 'C': return GOMP_target_ext(DEVICE, region, MAPS, 0, NULL, NULL);
        }
    switch (kind) {
    case 'E': return GOACC_enter_data(DEVICE, MAPS, queue, 0);
    case 'X': return GOACC_exit_data(DEVICE, MAPS, queue, 0);
    case 'U': return GOACC_update(DEVICE, MAPS, queue, 0);
    case 'B': return GOACC_data_start(DEVICE, MAPS);
    case 'C': return GOACC_parallel_keyed(DEVICE, region, MAPS, queue < 0 ? 0 : LAUNCH_QUEUE | queue, 0);
    }
}

static void step(char kind)
{
    uint64_t *first = strchr("wpmu", kind) ? cell(next()) : NULL;
    long number = strchr("wpmof", kind) ? next() : 0;
    switch (kind) {
    case 'w': *first = number; break;
    case 'p': *first = number < 0 ? 0 : (uintptr_t)cell(number); break;
    case 'm': acc_map_data(first, acc_malloc(number * sizeof *first), number * sizeof *first); break;
    case 'u': acc_unmap_data(first); break;
    case 'o': offmap_set_pointer_update(number); break;
    case 'f': acc_wait_all_async(number); break;
    case 'a': acc_wait_all(); break;
    case 'e': is_openmp ? GOMP_target_end_data() : GOACC_data_end(); break;
    default: construct(kind);
    }
}

static void show(int is_settled)
{
    printf("%zx", offmap_block_count());
    for (int index = 0; index < CELLS; index++) {
        uint64_t *host = cell(index), *device = acc_deviceptr(host), value = 0;
        if (device && is_settled)
            acc_memcpy_from_device(&value, device, sizeof value);
        printf(" %lx %x %x %x %lx %lx", (uintptr_t)device, offmap_structured_count(host),
               offmap_dynamic_count(host), offmap_attachment_count(host), *host, value);
    }
    puts("");
}

int main(int argc, char **argv)
{
    __typeof__(*memory) on_stack;
    memory = &on_stack;
    is_openmp = !strcmp(argv[1], "OpenMp");
    script = fopen(argv[2], "r");
    for (int index = 0; index < CELLS; index++)
        *cell(index) = index < NUMBERS ? index : (uintptr_t)cell(3 * (index - NUMBERS));
    printf("%lx\n", (uintptr_t)cell(0));
    for (char kind; fscanf(script, " %c", &kind) == 1; show(next()))
        step(kind);
}
