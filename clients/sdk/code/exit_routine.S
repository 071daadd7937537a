// Where every exit of every region arrives: RUNTIME_EXIT_ROUTINE in blob.proto. It saves the
// registers as a MachineState, by DWARF number, and returns what tierupHandleExit returns. To the
// region it is a C function, so nothing is restored.

// A MachineState, rounded up to keep the stack aligned.
#define SAVED 272

    .text
    .globl  tierupExitRoutine
    .hidden tierupExitRoutine
    .type   tierupExitRoutine, @function
    .p2align 4
tierupExitRoutine:
    .cfi_startproc
    .cfi_def_cfa_offset 16
    sub     $(SAVED), %rsp
    .cfi_adjust_cfa_offset SAVED

    mov     %rax, 0*8(%rsp)
    mov     %rdx, 1*8(%rsp)
    mov     %rcx, 2*8(%rsp)
    mov     %rbx, 3*8(%rsp)
    mov     %rsi, 4*8(%rsp)
    mov     %rdi, 5*8(%rsp)
    mov     %rbp, 6*8(%rsp)
    lea     SAVED+16(%rsp), %rax    // The region's stack pointer, before its call.
    mov     %rax, 7*8(%rsp)
    .irp    n, 8, 9, 10, 11, 12, 13, 14, 15
    mov     %r\n, \n*8(%rsp)
    .endr
    mov     SAVED+8(%rsp), %rax     // The return address, which identifies the exit.
    mov     %rax, 16*8(%rsp)
    .irp    n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movsd   %xmm\n, (17+\n)*8(%rsp)
    .endr

    mov     SAVED(%rsp), %rdi       // RUNTIME_SELF
    mov     %rsp, %rsi
    call    tierupHandleExit

    add     $(SAVED+8), %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size   tierupExitRoutine, . - tierupExitRoutine

    .section .note.GNU-stack, "", @progbits
