// Where every exit of every region arrives: RUNTIME_EXIT_ROUTINE in blob.proto. It saves the
// registers as a MachineState, by DWARF number, and returns what tierupHandleExit returns. To the
// region it is a C function, so nothing is restored.

    .text
    .globl  tierupExitRoutine
    .hidden tierupExitRoutine
    .type   tierupExitRoutine, @function
    .p2align 4
tierupExitRoutine:
    .cfi_startproc
    .cfi_def_cfa_offset 16

#ifdef __x86_64__
// A MachineState, rounded up to keep the stack aligned.
#define SAVED 272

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

#else
// A MachineState.
#define SAVED 768

    sub     sp, sp, #SAVED
    .cfi_adjust_cfa_offset SAVED

    // x30 is the return address, which identifies the exit.
    .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28,29,30
    str     x\n, [sp, #\n*8]
    .endr
    .cfi_rel_offset x30, 30*8
    add     x0, sp, #SAVED
    ldp     x1, x2, [x0], #16       // Leaves the region's stack pointer, before its call.
    stp     x1, x2, [sp, #16*8]
    str     x0, [sp, #31*8]
    .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    str     d\n, [sp, #(64+\n)*8]
    .endr

    mov     x0, x16                 // RUNTIME_SELF
    mov     x1, sp
    bl      tierupHandleExit

    ldr     x30, [sp, #30*8]
    .cfi_restore x30
    add     sp, sp, #SAVED+16
    .cfi_def_cfa_offset 0
    ret
#endif

    .cfi_endproc
    .size   tierupExitRoutine, . - tierupExitRoutine

    .section .note.GNU-stack, "", @progbits
