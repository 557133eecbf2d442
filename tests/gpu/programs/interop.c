/* The program's own CUDA calls, on a stream that waits for no other, see every directive's effect,
   and directives see theirs. */
#include <assert.h>
#include <dlfcn.h>
#include <openacc.h>
#include <pthread.h>
#include <stddef.h>

#define CUDA(name, ...) assert(((int (*)())dlsym(driver, #name))(__VA_ARGS__) == 0)
static void *driver, *stream;

static long peek(const void *device) {
  long value;
  CUDA(cuMemcpyDtoHAsync_v2, &value, device, sizeof value, stream);
  CUDA(cuStreamSynchronize, stream);
  return value;
}

static void poke(void *device, long value) {
  CUDA(cuMemcpyHtoDAsync_v2, device, &value, sizeof value, stream);
  CUDA(cuStreamSynchronize, stream);
}

static void through_a_pointer(void) {
  long values[2] = {1, 2};
  struct { long *values; } parent = {values};
#pragma acc enter data copyin(parent)
#pragma acc enter data copyin(parent.values[0:2])
#pragma acc update self(values[0:1])
  long *device = (long *)peek(acc_deviceptr(&parent));
  assert(peek(device + 1) == 2);
  values[0] = 3;
#pragma acc update device(values[0:1])
  assert(peek(device) == 3);
  poke(device + 1, 4);
#pragma acc exit data copyout(parent.values[0:2])
#pragma acc exit data delete(parent)
  assert(values[1] == 4);
}

static void on_a_queue(void) {
  long value = 0, *p = &value;
#pragma acc enter data copyin(p[0:1]) async(1)
#pragma acc wait
  /* The wait covers work that offmap never saw. */
  CUDA(cuMemsetD8Async, acc_deviceptr(p), 0xff, sizeof value, acc_get_cuda_stream(1));
#pragma acc wait
  assert(peek(acc_deviceptr(p)) == -1);

  assert(acc_set_cuda_stream(1, stream) == 1 && acc_get_cuda_stream(1) == stream);
  value = 5;
#pragma acc update device(p[0:1]) async(1)
  assert(peek(acc_deviceptr(p)) == 5);
#pragma acc wait(1)
#pragma acc exit data delete(p[0:1])
}

static void *on_a_new_thread(void *context) {
  assert(!acc_get_current_cuda_context());
  acc_set_device_num(0, acc_device_nvidia);
  assert(acc_get_current_cuda_context() == context);
  return NULL;
}

int main(void) {
  acc_init(acc_device_nvidia);
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  void *context;
  CUDA(cuCtxGetCurrent, &context);
  assert(context && context == acc_get_current_cuda_context());
  pthread_t thread;
  assert(!pthread_create(&thread, NULL, on_a_new_thread, context) && !pthread_join(thread, NULL));
  CUDA(cuStreamCreate, &stream, 1);
  through_a_pointer();
  on_a_queue();
  acc_shutdown(acc_device_nvidia);
  CUDA(cuCtxGetCurrent, &context);
  assert(!context);
}
