/* GCC PR95590 with routines alone. After each step it prints the counter, and where the pointer leads. */
#include <offmap.h>
#include <openacc.h>
#include <stdio.h>

int main(void)
{
    int a[2] = {0}, b[2] = {0}, *on_device;
    struct { int *p; } s = {a};
    void **pointer = (void **)&s.p;

#define STEP(...)                                                                                \
    __VA_ARGS__;                                                                                 \
    acc_memcpy_from_device(&on_device, acc_deviceptr(pointer), sizeof on_device);                \
    printf("%u:%s ", offmap_attachment_count(pointer),                                           \
           on_device == s.p ? "host" : acc_hostptr(on_device) == a ? "a" : acc_hostptr(on_device) == b ? "b" : "nowhere")

    STEP(acc_copyin(&s, sizeof s));
    STEP(acc_copyin(a, sizeof a), acc_attach(pointer));
    STEP(s.p = b, acc_copyin(b, sizeof b), acc_attach(pointer));
    acc_memcpy_to_device(on_device, &(int){7}, sizeof(int));
    STEP(acc_detach(pointer), acc_copyout(b, sizeof b));
    STEP(acc_detach(pointer), acc_copyout(a, sizeof a));
    printf("a=%d b=%d blocks=%zu\n", a[0], b[0], offmap_block_count());
}
