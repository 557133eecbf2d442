/* What offmap offers beyond OpenACC and OpenMP: a view of its table, and persistent buffers.
   Link with -loffmap. It needs C99 or C++11, and GCC or Clang. */

#ifndef OFFMAP_H
#define OFFMAP_H

#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The table of the current device. These change nothing, and give 0 for what is not mapped. */

/* The attachment counter of the pointer that is stored at `pointer`, such as `&s.cells`. */
unsigned offmap_attachment_count(const void *pointer);

/* The open regions that hold the block around `host`. */
unsigned offmap_structured_count(const void *host);

/* The entries of the block around `host` that no exit has matched. */
unsigned offmap_dynamic_count(const void *host);

/* How many blocks are mapped, declared variables included. */
size_t offmap_block_count(void);

/* Prints each block, with its counts and its attached pointers, for a person to read. */
void offmap_dump(FILE *stream);

/* What an attach does when its pointer is attached already, but no longer to the right place. */
typedef enum offmap_pointer_update {
  OFFMAP_POINTER_RESET = 0,     /* Aim it anew, and set its counter to one. */
  OFFMAP_POINTER_INCREMENT = 1, /* Aim it anew, and add one to its counter. */
  OFFMAP_POINTER_ERROR = 2,     /* Stop, naming both targets. */
  OFFMAP_POINTER_IGNORE = 3     /* Leave it, and add one to its counter, as libgomp does. */
} offmap_pointer_update;

/* The policy of the current device. It starts as OFFMAP_POINTER_UPDATE says. */
offmap_pointer_update offmap_get_pointer_update(void);
void offmap_set_pointer_update(offmap_pointer_update policy);

/* Persistent buffers, whose lifetimes the program states.

     static void scale(void **args) {
       float *x = OFFMAP_ARG(args, 0, float *);
       int n = OFFMAP_ARG(args, 1, int);
       while (n--) x[n] *= 2;
     }

     OFFMAP_OFFLOAD(scale, OFFMAP_INOUT(x, OFFMAP_LENGTH(n), OFFMAP_FREE_IF(0)), OFFMAP_IN_VAR(n));
*/

/* Moves the items, and calls `region` on the device. The arguments are items and options. */
#define OFFMAP_OFFLOAD(region, ...)                                                                \
  do {                                                                                             \
    const offmap_clause offmap_list_[] = {__VA_ARGS__};                                            \
    offmap_offload(region, offmap_list_, sizeof offmap_list_ / sizeof *offmap_list_);              \
  } while (0)

/* The same, with no region. With only OFFMAP_WAIT, it waits. */
#define OFFMAP_OFFLOAD_TRANSFER(...)                                                               \
  do {                                                                                             \
    const offmap_clause offmap_list_[] = {__VA_ARGS__};                                            \
    offmap_offload_transfer(offmap_list_, sizeof offmap_list_ / sizeof *offmap_list_);             \
  } while (0)

/* In a region: the device's copy of the variable that item number `index` names, as an lvalue. */
#define OFFMAP_ARG(args, index, type) (*(__typeof__(type) *)(args)[index])

/* Gives a static variable a copy on each device, which keeps its value between offloads. */
#define OFFMAP_DECLARE(variable) offmap_declare(&(variable), sizeof(variable))

/* Items that name a pointer and the buffer that it points to: (pointer, modifier...).
   The first three always copy, and by default allocate before and free after. */
#define OFFMAP_IN(...) OFFMAP_POINTER_(OFFMAP_CLAUSE_IN, __VA_ARGS__, OFFMAP_END_)
#define OFFMAP_OUT(...) OFFMAP_POINTER_(OFFMAP_CLAUSE_OUT, __VA_ARGS__, OFFMAP_END_)
#define OFFMAP_INOUT(...) OFFMAP_POINTER_(OFFMAP_CLAUSE_INOUT, __VA_ARGS__, OFFMAP_END_)
#define OFFMAP_NOCOPY(...) OFFMAP_POINTER_(OFFMAP_CLAUSE_NOCOPY, __VA_ARGS__, OFFMAP_END_)

/* Items that name a number, a struct or an array itself: (variable, modifier...). */
#define OFFMAP_IN_VAR(...) OFFMAP_VAR_(OFFMAP_CLAUSE_IN_VAR, __VA_ARGS__, OFFMAP_END_)
#define OFFMAP_OUT_VAR(...) OFFMAP_VAR_(OFFMAP_CLAUSE_OUT_VAR, __VA_ARGS__, OFFMAP_END_)
#define OFFMAP_INOUT_VAR(...) OFFMAP_VAR_(OFFMAP_CLAUSE_INOUT_VAR, __VA_ARGS__, OFFMAP_END_)
#define OFFMAP_NOCOPY_VAR(...) OFFMAP_VAR_(OFFMAP_CLAUSE_NOCOPY_VAR, __VA_ARGS__, OFFMAP_END_)

/* Modifiers of any item. */
#define OFFMAP_ALLOC_IF(condition) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_ALLOC_IF, NULL, !!(condition), 0)
#define OFFMAP_FREE_IF(condition) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_FREE_IF, NULL, !!(condition), 0)
#define OFFMAP_ALIGN(bytes) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_ALIGN, NULL, bytes, 0)
/* The other side's storage is `pointer[start]` onwards, or `variable`. */
#define OFFMAP_INTO(pointer, start)                                                                \
  OFFMAP_CLAUSE_(OFFMAP_CLAUSE_INTO, &(pointer), OFFMAP_ELEMENT_(pointer), start)
#define OFFMAP_INTO_VAR(variable)                                                                  \
  OFFMAP_CLAUSE_(OFFMAP_CLAUSE_INTO_VAR, &(variable), sizeof(variable), 0)

/* Modifiers of a pointer. They count elements, and with none it means one element. */
#define OFFMAP_LENGTH(length) OFFMAP_SECTION(0, length)
#define OFFMAP_SECTION(start, length) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_SECTION, NULL, start, length)
/* The buffer is this section, of which only a part may be copied. */
#define OFFMAP_ALLOC(start, length) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_ALLOC, NULL, start, length)
/* The elements are pointers, and element i leads to `lengths[i]` values of `type`. */
#define OFFMAP_ROWS(type, lengths)                                                                 \
  OFFMAP_CLAUSE_(OFFMAP_CLAUSE_ROWS, offmap_lengths_(lengths), sizeof(type), 0)

/* Options of an offload. Device numbers wrap round, and a negative one means the current device. */
#define OFFMAP_DEVICE(number) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_DEVICE, NULL, (ptrdiff_t)(number), 0)
/* Returns at once. The address `tag` names the offload on its device. */
#define OFFMAP_SIGNAL(tag) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_SIGNAL, tag, 0, 0)
/* Starts after the offload that has this tag. */
#define OFFMAP_WAIT(tag) OFFMAP_CLAUSE_(OFFMAP_CLAUSE_WAIT, tag, 0, 0)

/* What the macros stand for. A program may also fill an array of clauses as it runs: a modifier
   applies to the last item before it. */

typedef enum offmap_clause_kind {
  OFFMAP_CLAUSE_NONE = 0,
  OFFMAP_CLAUSE_IN = 1,
  OFFMAP_CLAUSE_OUT = 2,
  OFFMAP_CLAUSE_INOUT = 3,
  OFFMAP_CLAUSE_NOCOPY = 4,
  OFFMAP_CLAUSE_IN_VAR = 5,
  OFFMAP_CLAUSE_OUT_VAR = 6,
  OFFMAP_CLAUSE_INOUT_VAR = 7,
  OFFMAP_CLAUSE_NOCOPY_VAR = 8,
  OFFMAP_CLAUSE_ALLOC_IF = 9,
  OFFMAP_CLAUSE_FREE_IF = 10,
  OFFMAP_CLAUSE_ALIGN = 11,
  OFFMAP_CLAUSE_INTO = 12,
  OFFMAP_CLAUSE_INTO_VAR = 13,
  OFFMAP_CLAUSE_SECTION = 14,
  OFFMAP_CLAUSE_ALLOC = 15,
  OFFMAP_CLAUSE_ROWS = 16,
  OFFMAP_CLAUSE_DEVICE = 17,
  OFFMAP_CLAUSE_SIGNAL = 18,
  OFFMAP_CLAUSE_WAIT = 19
} offmap_clause_kind;

typedef struct offmap_clause {
  int kind;
  const volatile void *address;
  size_t first, second;
} offmap_clause;

/* `args` has, for each item, the address of the device's copy of its variable. */
typedef void offmap_region(void **args);

void offmap_offload(offmap_region *region, const offmap_clause *clauses, size_t count);
void offmap_offload_transfer(const offmap_clause *clauses, size_t count);
void offmap_declare(const volatile void *variable, size_t size);

/* Names that end in an underscore are no part of the interface. */

#define OFFMAP_CLAUSE_(kind, address, first, second)                                               \
  { kind, (const volatile void *)(address), (size_t)(first), (size_t)(second) }
#define OFFMAP_END_ OFFMAP_CLAUSE_(OFFMAP_CLAUSE_NONE, NULL, 0, 0)
#define OFFMAP_POINTER_(kind, pointer, ...)                                                        \
  OFFMAP_CLAUSE_(kind, &(pointer), OFFMAP_ELEMENT_(pointer), 0), __VA_ARGS__
#define OFFMAP_VAR_(kind, variable, ...)                                                           \
  OFFMAP_CLAUSE_(kind, &(variable), sizeof(variable), 0), __VA_ARGS__

/* The size of what `pointer` points to. An array does not compile: name it with a _VAR item. */
#define OFFMAP_ELEMENT_(pointer)                                                                   \
  (sizeof *(pointer) * sizeof(char[OFFMAP_IS_POINTER_(pointer) ? 1 : -1]))

static inline const size_t *offmap_lengths_(const size_t *lengths) { return lengths; }

#ifdef __cplusplus
}
#include <type_traits>
#define OFFMAP_IS_POINTER_(pointer)                                                                \
  (!std::is_array<typename std::remove_reference<decltype(pointer)>::type>::value &&               \
   std::is_pointer<decltype((pointer) + 0)>::value)
#else
#define OFFMAP_IS_POINTER_(pointer)                                                                \
  __builtin_types_compatible_p(__typeof__(pointer), __typeof__(&*(pointer)))
#endif

#endif
