// void tierupKeepOrphans(pid_t host): the rest of a keeper's life; see detach.cpp. It gives up its
// copy of the program's memory, stack included, and reaps children until it has none or the host
// has gone. SIGCHLD must be blocked, and be the signal for its parent's death.
#include <asm/errno.h>
#include <asm/unistd.h>

#define SIGCHLD 17
#define PAGE 4096
#define END_OF_MEMORY 0x7ffffffff000
// WNOHANG | __WALL
#define ANY_THAT_ENDED 0x40000001

    .text
    .globl  tierupKeepOrphans
    .hidden tierupKeepOrphans
    .type   tierupKeepOrphans, @function
    // It is smaller than this, so it lies within one page.
    .p2align 8
tierupKeepOrphans:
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

.Lsignals:
    .quad   1 << (SIGCHLD - 1)
    .size   tierupKeepOrphans, . - tierupKeepOrphans

    .section .note.GNU-stack, "", @progbits
