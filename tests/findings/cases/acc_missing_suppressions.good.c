// acc_missing_suppressions.bad.c, corrected.
int main(void) {
#pragma acc wait
  return 0;
}
