// omp_null_in_device_function.bad.c, corrected.
struct node { struct node *next; int value; };

#pragma omp declare target
static int second(const struct node *list) {
  return list->next ? list->next->value : 0;
}
#pragma omp end declare target

int main(void) {
  struct node only = {0, 1};
  int result;
#pragma omp target map(to: only) map(from: result)
  result = second(&only);
  return result;
}
