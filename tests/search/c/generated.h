/* What the generated programs share. They print only what means the same on any runtime. */
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 12 };
typedef unsigned long cell;

struct holder { cell tag, *p; };
struct triple { cell x, y, z; };

/* So that libgomp never gives a new block the address of an old one. */
void free(void *memory) {}

static int has(void *first, size_t cells)
{
    return acc_is_present(first, cells * sizeof(cell));
}

static int lacks(void *first, size_t cells)
{
    while (cells--)
        if (has((cell *)first + cells, 1))
            return 0;
    return 1;
}

/* libgomp accepts some sections that are partly present (DATA-14). */
static int fits(void *first, size_t cells)
{
    return has(first, cells) || lacks(first, cells);
}

/* Whether m.x and m.z may be named together (DATA-19). */
static int members_fit(struct triple *m)
{
    return lacks(m, 3) || (has(&m->x, 1) && has(&m->z, 1));
}

static cell on_device(void *host)
{
    cell value;
    acc_memcpy_from_device(&value, acc_deviceptr(host), sizeof value);
    return value;
}

static void show_cells(const char *name, cell *cells, int count)
{
    printf(" %s:", name);
    for (int i = 0; i < count; i++) {
        printf(" %lx", cells[i]);
        if (has(cells + i, 1))
            printf("/%lx", on_device(cells + i));
    }
}

static const char *meaning(cell pointer, cell *target)
{
    if (pointer == (cell)target)
        return "host";
    for (int i = 0; i < 4; i++)
        if (has(target + i, 1) && pointer == (cell)((cell *)acc_deviceptr(target + i) - i))
            return "device";
    return "other";
}

/* Also repairs s.p, which a copy to the host may have overwritten. */
static void show(int line, cell *a, cell *b, struct triple *m, struct holder *s, cell *target)
{
    printf("line %d:", line);
    show_cells("a", a, N), show_cells("b", b, N);
    show_cells("x", &m->x, 1), show_cells("z", &m->z, 1), show_cells("tag", &s->tag, 1);
    /* In OpenMP, only the regions that follow it show where it leads (OMP-10, OMP-11). */
#ifdef _OPENACC
    printf(" p: %s", meaning((cell)s->p, target));
    if (has(&s->p, 1))
        printf("/%s", meaning(on_device(&s->p), target));
#endif
    s->p = target;
    puts("");
    fflush(stdout);
}

#define SHOW show(__LINE__, a, b, &m, &s, target)

#define BYTES(first, cells) first, cells * sizeof(cell)
#define IS_ATTACHED (has(&s, 2) && on_device(&s.p) != (cell)s.p)

/* libgomp cannot start OpenACC, whose queries these use, on a device that OpenMP has started. */
#define START                                                                \
    cell *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b), *target = a;  \
    struct triple m = {1, 2, 3};                                             \
    struct holder s = {4, a};                                                \
    acc_init(acc_device_default)
