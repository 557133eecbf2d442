// acc_negative_length.bad.c, corrected.
int main(int argc, char **argv) {
  int a[16] = {0}, *p = a, low = 4, high = 11 + argc;
#pragma acc enter data copyin(p[low:high - low])
  return 0;
}
