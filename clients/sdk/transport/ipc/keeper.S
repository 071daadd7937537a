// void tierupKeepOrphans(pid_t host, size_t pageSize): the rest of a keeper's life; see detach.cpp.
// It gives up its copy of the program's memory, stack included, and reaps children until it has
// none or the host has gone. SIGCHLD must be blocked, and be the signal for its parent's death.
#include <asm/errno.h>
#include <asm/unistd.h>

#define SIGCHLD 17
// WNOHANG | __WALL
#define ANY_THAT_ENDED 0x40000001

    .text
    .globl  tierupKeepOrphans
    .hidden tierupKeepOrphans
    .type   tierupKeepOrphans, @function
    // It is smaller than this, so it lies within one page.
    .p2align 8
tierupKeepOrphans:

#ifdef __x86_64__
#define PAGE 4096
#define END_OF_MEMORY 0x7ffffffff000

    mov     %edi, %ebx

    xor     %edi, %edi
    lea     tierupKeepOrphans(%rip), %rsi
    and     $-PAGE, %rsi
    mov     $(__NR_munmap), %eax
    syscall
    lea     PAGE(%rsi), %rdi
    movabs  $(END_OF_MEMORY), %rsi
    sub     %rdi, %rsi
    mov     $(__NR_munmap), %eax
    syscall

.Lreap:
    mov     $-1, %rdi
    xor     %esi, %esi
    mov     $(ANY_THAT_ENDED), %edx
    xor     %r10d, %r10d
    mov     $(__NR_wait4), %eax
    syscall
    test    %eax, %eax
    jg      .Lreap
    jl      .Lend

    mov     $(__NR_getppid), %eax
    syscall
    cmp     %eax, %ebx
    jne     .Lend

    lea     .Lsignals(%rip), %rdi
    xor     %edx, %edx
    mov     $8, %r10d
    mov     $(__NR_rt_sigtimedwait), %eax
    syscall
    cmp     $(SIGCHLD), %eax
    je      .Lreap
    cmp     $-EINTR, %eax
    je      .Lreap

.Lend:
    xor     %edi, %edi
    mov     $(__NR_exit_group), %eax
    syscall

#else
// How many bits an address has is the kernel's choice, and munmap refuses to go past the last.
#define MOST_END_OF_MEMORY (1 << 48)

    mov     w19, w0
    adr     x20, tierupKeepOrphans
    neg     x2, x1
    and     x20, x20, x2
    add     x21, x20, x1

    mov     x0, #0
    mov     x1, x20
    mov     x8, #__NR_munmap
    svc     #0
    mov     x22, #MOST_END_OF_MEMORY
.Lunmap:
    mov     x0, x21
    subs    x1, x22, x21
    b.ls    .Lreap
    svc     #0
    lsr     x22, x22, #1
    cbnz    x0, .Lunmap

.Lreap:
    mov     x0, #-1
    mov     x1, #0
    mov     w2, #(ANY_THAT_ENDED & 0xffff)
    movk    w2, #(ANY_THAT_ENDED >> 16), lsl #16
    mov     x3, #0
    mov     x8, #__NR_wait4
    svc     #0
    cmp     w0, #0
    b.gt    .Lreap
    b.lt    .Lend

    mov     x8, #__NR_getppid
    svc     #0
    cmp     w0, w19
    b.ne    .Lend

    adr     x0, .Lsignals
    mov     x1, #0
    mov     x2, #0
    mov     x3, #8
    mov     x8, #__NR_rt_sigtimedwait
    svc     #0
    cmp     w0, #SIGCHLD
    b.eq    .Lreap
    cmn     w0, #EINTR
    b.eq    .Lreap

.Lend:
    mov     x0, #0
    mov     x8, #__NR_exit_group
    svc     #0
#endif

.Lsignals:
    .quad   1 << (SIGCHLD - 1)
    .size   tierupKeepOrphans, . - tierupKeepOrphans

    .section .note.GNU-stack, "", @progbits
