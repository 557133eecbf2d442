// An option names a file that does not exist.
// offmap: --suppressions known.supp
int main(void) {
#pragma acc wait
  return 0;
}
