// Calls the case that its argument names.
#define _GNU_SOURCE
#include <dlfcn.h>

int main(int argc, char **argv) {
  ((void (*)(void))dlsym(RTLD_DEFAULT, argv[argc - 1]))();
}
