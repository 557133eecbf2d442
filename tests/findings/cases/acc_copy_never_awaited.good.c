// acc_copy_never_awaited.bad.c, corrected.
static int results[64];

int main(void) {
#pragma acc enter data create(results)
#pragma acc exit data copyout(results) async
#pragma acc wait
  return 0;
}
