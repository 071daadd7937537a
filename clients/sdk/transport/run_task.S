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
    .p2align 2
tierupRunTask:
    .cfi_startproc

#ifdef __x86_64__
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

#else
    // The kernel clears this word when the task ends.
    mov     x3, #1
    str     x3, [sp, #-16]!
    .cfi_adjust_cfa_offset 16
    mov     x9, x0
    mov     x10, x1
    mov     x0, x2
    mov     x1, sp
    mov     x2, #0
    mov     x3, #0
    mov     x4, sp
    mov     x8, #__NR_clone
    svc     #0
    cbz     w0, .Ltask
    tbnz    w0, #31, .Lreturn

.Lwait:
    mov     x0, sp
    mov     x1, #FUTEX_WAIT
    mov     x2, #1
    mov     x3, #0
    mov     x8, #__NR_futex
    svc     #0
    ldar    w0, [sp]                // What the task wrote is read after this.
    cbnz    w0, .Lwait

.Lreturn:
    neg     w0, w0
    add     sp, sp, #16
    .cfi_adjust_cfa_offset -16
    ret

.Ltask:
    .cfi_undefined x30
    mov     x29, #0
    mov     x0, x10
    blr     x9
    dmb     ish                     // The kernel clears the word with a plain store.
    mov     x0, #0
    mov     x8, #__NR_exit
    svc     #0
    brk     #0
#endif

    .cfi_endproc
    .size   tierupRunTask, . - tierupRunTask

    .section .note.GNU-stack, "", @progbits
