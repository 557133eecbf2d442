// An option names a code that does not exist.
// offmap: --deny mising-wait
int main(void) {
#pragma acc wait
  return 0;
}
