/* A stand-in for libcuda, so that the back end is tested where there is no GPU.

   It runs work as late as NVIDIA's documentation allows, so a missing wait gives a wrong result.
   Of the kernels it runs only offmap's own. A region prints its shape instead.

   MOCK_GPUS    how many GPUs it has (1)
   MOCK_OLD     if set, it is the driver of CUDA 11.4
   MOCK_FAULT   if set, every region faults  */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE = 100, INVALID_CONTEXT = 201, NOT_FOUND = 500,
       NOT_READY = 600, ILLEGAL_ADDRESS = 700 };
enum { MEMORY = 1 << 30, PAGE = 4096, MULTIPROCESSORS = 16 };

struct stream { struct context *context; bool blocking, legacy; };
struct context { size_t in_use; int fault; struct stream legacy; };
struct line { unsigned char *address; uint64_t written[4]; unsigned char bytes[256]; };
struct work {
  enum { MARK, COPY, FILL, SCATTER, REGION } kind;
  void *to;
  const void *from;
  size_t count;
  int byte;
  size_t awaited; /* One more than the index of some work on another stream, or 0. */
  struct stream *stream;
  bool done;
};

static struct context contexts[8];
static _Thread_local struct context *current;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct work *works;
static size_t work_count, first_undone;

static bool ordered(const struct stream *a, const struct stream *b) {
  return a == b ||
         (a->context == b->context && ((a->legacy && b->blocking) || (b->legacy && a->blocking)));
}

static void run(size_t index) {
  struct work *work = &works[index];
  if (work->done) return;
  for (size_t i = first_undone; i < index; i++)
    if (i + 1 == work->awaited || ordered(works[i].stream, work->stream)) run(i);
  if (work->kind == COPY) memmove(work->to, work->from, work->count);
  if (work->kind == FILL) memset(work->to, work->byte, work->count);
  if (work->kind == REGION && getenv("MOCK_FAULT")) work->stream->context->fault = ILLEGAL_ADDRESS;
  for (size_t i = 0; work->kind == SCATTER && i < work->count; i++) {
    const struct line *line = (const struct line *)work->from + i;
    for (int at = 0; at < 256; at++)
      if (line->written[at / 64] >> at % 64 & 1) line->address[at] = line->bytes[at];
  }
  work->done = true;
  while (first_undone < work_count && works[first_undone].done) first_undone++;
}

static int enqueue(struct stream *stream, struct work work, size_t *event) {
  if (!current || (stream && stream->context != current)) return INVALID_CONTEXT;
  work.stream = stream ? stream : &current->legacy;
  pthread_mutex_lock(&mutex);
  works = realloc(works, (work_count + 1) * sizeof *works);
  works[work_count++] = work;
  if (event) *event = work_count;
  pthread_mutex_unlock(&mutex);
  return current->fault;
}

/* Runs the work of one stream, or of all if it is null. Returns whether there was any. */
static bool drain(const struct stream *stream) {
  bool busy = false;
  pthread_mutex_lock(&mutex);
  for (size_t i = first_undone; i < work_count; i++)
    if (!works[i].done && (!stream || works[i].stream == stream)) busy = true, run(i);
  pthread_mutex_unlock(&mutex);
  return busy;
}

static int gpus(void) { return getenv("MOCK_GPUS") ? atoi(getenv("MOCK_GPUS")) : 1; }

int cuInit(unsigned flags) { return gpus() ? OK : NO_DEVICE; }
int cuDriverGetVersion(int *version) { return *version = getenv("MOCK_OLD") ? 11040 : 12000, OK; }
int cuGetErrorName(int status, const char **name) { return *name = "MOCK_ERROR", OK; }
int cuGetErrorString(int status, const char **text) { return *text = "the mock failed", OK; }
int cuDeviceGetCount(int *count) { return *count = gpus(), OK; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, OK; }
int cuDeviceGetName(char *name, int len, int device) { return snprintf(name, len, "Mock %d", device), OK; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { return *value = MULTIPROCESSORS, OK; }

int cuDevicePrimaryCtxRetain(struct context **context, int device) {
  *context = &contexts[device];
  (*context)->legacy = (struct stream){*context, .legacy = true};
  return OK;
}
int cuCtxSetCurrent(struct context *context) { return current = context, OK; }
int cuCtxGetCurrent(struct context **context) { return *context = current, OK; }
int cuCtxGetDevice(int *device) { return current ? *device = current - contexts, OK : INVALID_CONTEXT; }
int cuCtxSynchronize(void) { return drain(NULL), current->fault; }

int cuMemGetInfo_v2(size_t *free, size_t *total) { return *total = MEMORY, *free = MEMORY - current->in_use, OK; }
int cuMemAlloc_v2(char **start, size_t len) {
  if (len > MEMORY - current->in_use) return OUT_OF_MEMORY;
  size_t *header = mmap(NULL, PAGE + len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  current->in_use += *header = len;
  /* The driver promises no more alignment than this. */
  *start = (char *)header + 256;
  return current->fault;
}
int cuMemFree_v2(char *start) {
  size_t *header = (size_t *)(start - 256);
  current->in_use -= *header;
  return munmap(header, PAGE + *header);
}
int cuMemHostAlloc(void **start, size_t len, unsigned flags) { return *start = malloc(len), OK; }
int cuMemFreeHost(void *start) { return free(start), OK; }
int cuMemHostGetFlags(unsigned *flags, void *start) { return INVALID_VALUE; }

int cuStreamCreate(struct stream **stream, unsigned flags) {
  *stream = malloc(sizeof **stream);
  **stream = (struct stream){current, .blocking = !flags};
  return OK;
}
int cuStreamDestroy_v2(struct stream *stream) { return OK; }
int cuStreamSynchronize(struct stream *stream) { return drain(stream ? stream : &current->legacy), current->fault; }
int cuStreamQuery(struct stream *stream) { return drain(stream) ? NOT_READY : current->fault; }
int cuEventCreate(size_t **event, unsigned flags) { return *event = malloc(sizeof **event), OK; }
int cuEventDestroy_v2(size_t *event) { return free(event), OK; }
int cuEventRecord(size_t *event, struct stream *stream) { return enqueue(stream, (struct work){MARK}, event); }
int cuStreamWaitEvent(struct stream *stream, size_t *event, unsigned flags) {
  return enqueue(stream, (struct work){MARK, .awaited = *event}, NULL);
}

int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t len, struct stream *stream) {
  return enqueue(stream, (struct work){COPY, to, from, len}, NULL);
}
__typeof__(cuMemcpyDtoDAsync_v2) cuMemcpyHtoDAsync_v2 __attribute__((alias("cuMemcpyDtoDAsync_v2")));
__typeof__(cuMemcpyDtoDAsync_v2) cuMemcpyDtoHAsync_v2 __attribute__((alias("cuMemcpyDtoDAsync_v2")));
int cuMemsetD8Async(void *to, unsigned char byte, size_t len, struct stream *stream) {
  return enqueue(stream, (struct work){FILL, to, .count = len, .byte = byte}, NULL);
}

/* A linker, a binary and a module are each the text of their PTX. */
int cuLinkCreate_v2(unsigned count, void *options, void *values, char ***linker) {
  *linker = malloc(sizeof **linker);
  **linker = strdup("");
  return OK;
}
int cuLinkAddData_v2(char **linker, int kind, const char *text, size_t len, ...) {
  if (strlen(text) + 1 != len) return INVALID_VALUE;
  *linker = strcat(realloc(*linker, strlen(*linker) + len), text);
  return OK;
}
int cuLinkComplete(char **linker, char **binary, size_t *len) { return *binary = *linker, OK; }
int cuLinkDestroy(char **linker) { return free(linker), OK; }
int cuModuleLoadData(char **module, char *binary) { return *module = binary, OK; }
int cuModuleUnload(char *module) { return free(module), OK; }
int cuModuleGetFunction(const char **function, const char *module, const char *name) {
  return strstr(module, name) ? *function = name, OK : NOT_FOUND;
}
/* Finds the likes of `.global .align 4 .u32 name[10]`. */
int cuModuleGetGlobal_v2(void **start, size_t *len, const char *module, const char *name) {
  for (const char *at = module; (at = strstr(at + 1, ".align "));) {
    char found[200];
    size_t bits, count;
    if (sscanf(at, ".align %*d .u%zu %199[^[;][%zu]", &bits, found, &count) == 3 && !strcmp(found, name))
      return *start = calloc(1, *len = bits / 8 * count), OK;
  }
  return NOT_FOUND;
}
int cuFuncGetAttribute(int *value, int attribute, const char *function) { return *value = 1024, OK; }
int cuOccupancyMaxPotentialBlockSize(int *blocks, int *size, ...) { return *blocks = MULTIPROCESSORS, *size = 1024, OK; }

int cuLaunchKernel(const char *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned width, unsigned height, unsigned depth, unsigned shared,
                   struct stream *stream, void **parameters, void **extra) {
  if (!strcmp(function, "scatter"))
    return enqueue(stream, (struct work){SCATTER, .from = *(void **)parameters[0], blocks}, NULL);
  printf("%u blocks of %u by %u\n", blocks, width, height);
  return enqueue(stream, (struct work){REGION}, NULL);
}

/* A graph is the description of its one kernel. */
struct kernel { const char *function; unsigned grid[3], block[3], shared; };
int cuGraphCreate(struct kernel **graph, unsigned flags) { return *graph = malloc(sizeof **graph), OK; }
int cuGraphAddKernelNode_v2(void **node, struct kernel *graph, void *after, size_t count, struct kernel *kernel) {
  return *graph = *kernel, OK;
}
int cuGraphInstantiateWithFlags(struct kernel **ready, struct kernel *graph, uint64_t flags) {
  return cuGraphCreate(ready, 0), **ready = *graph, OK;
}
int cuGraphDestroy(struct kernel *graph) { return free(graph), OK; }
int cuGraphExecDestroy(struct kernel *ready) { return free(ready), OK; }
int cuGraphLaunch(struct kernel *k, struct stream *stream) {
  printf("again: ");
  return cuLaunchKernel(k->function, k->grid[0], 1, 1, k->block[0], k->block[1], 1, k->shared, stream, NULL, NULL);
}
