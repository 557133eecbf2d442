#include <assert.h>
#include <offmap.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ALLOC OFFMAP_ALLOC_IF(1)
#define REUSE OFFMAP_ALLOC_IF(0)
#define RETAIN OFFMAP_FREE_IF(0)
#define FREE OFFMAP_FREE_IF(1)

/* Whether the program's argument asks for this case. */
#define CASE(name) (argc > 1 && strcmp(argv[1], name) == 0)
