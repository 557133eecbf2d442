/* A profiling tool that prints each event that it hears of. */
#include <acc_prof.h>
#include <assert.h>
#include <stdio.h>
#include <string.h>

static const char *const names[acc_ev_last] = {
    "",        "init",    "/init",  "shutdown", "/shutdown", "runtime-shutdown",
    "create",  "delete",  "alloc",  "free",     "enter",     "/enter",
    "exit",    "/exit",   "update", "/update",  "compute",   "/compute",
    "launch",  "/launch", "upload", "/upload",  "download",  "/download",
    "wait",    "/wait"};

static void print(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) {
  const char *name = names[prof->event_type];
  assert(prof->version == 201711 && api->device_type == prof->device_type);
  printf("%s", name);
  if (name[0] == '/') {
    assert(event->other_event.tool_info == names[prof->event_type - 1]);
  } else {
    event->other_event.tool_info = (void *)name;
    if (prof->src_file) printf(" %s:%d", strrchr(prof->src_file, '/') + 1, prof->line_no);
    if (prof->func_name) printf(" in %s", prof->func_name);
    if (prof->async != acc_async_sync) printf(" async(%ld)", prof->async);
    if (prof->event_type == acc_ev_enqueue_launch_start) {
      printf(" %s", event->launch_event.kernel_name);
    } else if (event->data_event.valid_bytes == sizeof event->data_event) {
      if (event->data_event.var_name) printf(" %s", event->data_event.var_name);
      printf(" %lu", event->data_event.bytes);
    }
  }
  puts("");
  fflush(stdout);
}

void acc_register_library(acc_prof_reg add, acc_prof_reg remove, acc_prof_lookup_func lookup) {
  puts("loaded");
  fflush(stdout);
  for (int event = acc_ev_none + 1; event < acc_ev_last; event++) add(event, print, acc_reg);
}
