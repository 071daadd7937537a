// int tierupRunTask(void (*work)(void*), void* data, unsigned long cloneFlags): calls the work in a
// new task, and sleeps until that has ended; see own_descriptors.cpp. Gives 0 or clone's error.
//
// The task has the stack below this frame and the caller's errno, so the caller must touch neither
// meanwhile, and have its signals blocked. The flags must include CLONE_CHILD_CLEARTID.
#include <asm/unistd.h>

#define FUTEX_WAIT 0

    .text
    .globl  tierupRunTask
    .hidden tierupRunTask
    .type   tierupRunTask, @function
tierupRunTask:
    .cfi_startproc
    // The kernel clears this word when the task ends.
    pushq   $1
    .cfi_adjust_cfa_offset 8
    mov     %rdi, %r9
    mov     %rsi, %r8
    mov     %rdx, %rdi
    mov     %rsp, %rsi
    xor     %edx, %edx
    mov     %rsp, %r10
    mov     $(__NR_clone), %eax
    syscall
    test    %eax, %eax
    jz      .Ltask
    js      .Lreturn

.Lwait:
    mov     %rsp, %rdi
    mov     $(FUTEX_WAIT), %esi
    mov     $1, %edx
    xor     %r10d, %r10d
    mov     $(__NR_futex), %eax
    syscall
    mov     (%rsp), %eax
    test    %eax, %eax
    jnz     .Lwait

.Lreturn:
    neg     %eax
    pop     %rdx
    .cfi_adjust_cfa_offset -8
    ret

.Ltask:
    .cfi_undefined rip
    xor     %ebp, %ebp
    mov     %r8, %rdi
    call    *%r9
    xor     %edi, %edi
    mov     $(__NR_exit), %eax
    syscall
    ud2
    .cfi_endproc
    .size   tierupRunTask, . - tierupRunTask

    .section .note.GNU-stack, "", @progbits
