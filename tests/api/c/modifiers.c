#include "prelude.h"

static void spread(void **args) {
  int *x = OFFMAP_ARG(args, 0, int *);
  assert((uintptr_t)&x[1] % 65536 == 0);
  x[1] = x[3] = x[2];
}

static void sections(void) {
  int values[] = {1, 2, 3, 4}, *x = values;
  OFFMAP_OFFLOAD(spread, OFFMAP_IN(x, OFFMAP_SECTION(2, 1), OFFMAP_ALLOC(1, 3), OFFMAP_ALIGN(65536), RETAIN));
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT(x, OFFMAP_SECTION(1, 3), REUSE));
  assert(!memcmp(values, (int[]){1, 3, 3, 3}, sizeof values));
}

static void add_ten(void **args) { OFFMAP_ARG(args, 0, int *)[1] += 10; }

static void into(void) {
  int a[] = {1, 2, 3}, b[3] = {0}, c[3] = {0}, *from = a, *via = b, *to = c, one = 1, other = 0, last;
  OFFMAP_OFFLOAD(add_ten, OFFMAP_IN(from, OFFMAP_LENGTH(2), OFFMAP_INTO(via, 1), RETAIN));
  assert(offmap_dynamic_count(&b[1]) == 1 && offmap_block_count() == 1);
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT(via, OFFMAP_SECTION(1, 2), OFFMAP_INTO(to, 0), REUSE));
  assert(c[0] == 11 && c[1] == 2 && b[1] == 0);

  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN_VAR(one, OFFMAP_INTO_VAR(other), RETAIN));
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT_VAR(other, OFFMAP_INTO_VAR(last), REUSE));
  assert(other == 0 && last == 1);
}

static void scale_rows(void **args) {
  double **rows = OFFMAP_ARG(args, 0, double **);
  assert(rows[1] == NULL);
  rows[0][0] *= 10;
  rows[2][1] *= 10;
}

static void rows(void) {
  double a[] = {1}, b[] = {2, 3}, *table[] = {a, NULL, b}, **rows = table;
  size_t lengths[] = {1, 5, 2};
  OFFMAP_OFFLOAD(scale_rows, OFFMAP_IN(rows, OFFMAP_LENGTH(3), OFFMAP_ROWS(double, lengths), RETAIN));
  assert(offmap_attachment_count(&table[2]) == 1);
  OFFMAP_OFFLOAD(scale_rows, OFFMAP_IN(rows, OFFMAP_LENGTH(0), REUSE, RETAIN));
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT(rows, OFFMAP_LENGTH(3), OFFMAP_ROWS(double, lengths), REUSE));
  assert(a[0] == 100 && b[1] == 300 && table[2] == b);
}

static void signals(void) {
  int values[] = {1, 2}, *x = values;
  char sent, done;
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x, OFFMAP_LENGTH(2), RETAIN), OFFMAP_SIGNAL(&sent));
  OFFMAP_OFFLOAD(add_ten, OFFMAP_OUT(x, OFFMAP_LENGTH(2), REUSE), OFFMAP_WAIT(&sent), OFFMAP_SIGNAL(&done));
  assert(values[1] == 2);
  OFFMAP_OFFLOAD_TRANSFER(OFFMAP_WAIT(&done));
  assert(values[1] == 12);
}

static void is_null(void **args) { assert(OFFMAP_ARG(args, 0, int *) == NULL); }

int main(int argc, char **argv) {
  int values[2] = {0}, *x = values, *none = NULL;
  char small;
  if (CASE("tag")) {
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x), OFFMAP_SIGNAL(x), OFFMAP_DEVICE(1));
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_WAIT(x));
  }
  if (CASE("negative"))
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x, OFFMAP_LENGTH(-1)));
  if (CASE("align"))
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x, OFFMAP_ALIGN(0)));
  if (CASE("small"))
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_OUT_VAR(values, OFFMAP_INTO_VAR(small)));
  if (CASE("length"))
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN_VAR(values, OFFMAP_LENGTH(1)));
  if (CASE("stray"))
    OFFMAP_OFFLOAD_TRANSFER(RETAIN, OFFMAP_IN(x));
  if (CASE("kind"))
    OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(x), {99, NULL, 0, 0});
  if (CASE("region"))
    OFFMAP_OFFLOAD(NULL, OFFMAP_IN(x));
  if (CASE("policy"))
    offmap_set_pointer_update(7);
  sections();
  into();
  rows();
  signals();
  OFFMAP_OFFLOAD(is_null, OFFMAP_INOUT(none, OFFMAP_LENGTH(3)));
  assert(offmap_block_count() == 0);
  puts("ok");
}
