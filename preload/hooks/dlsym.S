/*
 * dlsym finds its caller by the return address, which decides what RTLD_NEXT and RTLD_DEFAULT mean.
 * So this asks dlsym_route() who should answer, and jumps there with the stack as it came.
 */
    .text
    .globl dlsym
    .type dlsym, %function
    .hidden dlsym_route
dlsym:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    push %rdi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    push %rsi /* aligns the stack */
    .cfi_adjust_cfa_offset 8
    call dlsym_route
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rdi
    .cfi_adjust_cfa_offset -8
    jmp *%rax
#elif defined(__aarch64__)
    hint 34 /* bti c */
    stp x29, x30, [sp, -32]!
    .cfi_adjust_cfa_offset 32
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    stp x0, x1, [sp, 16]
    bl dlsym_route
    mov x16, x0 /* a register through which a function's `bti c` may be reached by a jump */
    ldp x0, x1, [sp, 16]
    ldp x29, x30, [sp], 32
    .cfi_restore x29
    .cfi_restore x30
    .cfi_adjust_cfa_offset -32
    br x16
#else
#error "libcuda exists for x86-64 and AArch64 only"
#endif
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits
