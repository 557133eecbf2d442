// acc_misspelt_option.bad.c, corrected.
// offmap: --deny missing-wait
int main(void) {
#pragma acc wait
  return 0;
}
