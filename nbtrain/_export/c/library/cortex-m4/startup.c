/* Starts a program on the emulated board, and reports how deep its stack went. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)  /* access to the coprocessors */
#define WATCHED 65536  /* bytes of stack */
#define PAINT 0xA5

extern char data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];
void initialise_monitor_handles(void);  /* newlib's: connects the streams to the emulator */
void reset(void);
int main(void);

static void fault(void)
{
    puts("FAILED: the processor faulted");
    _Exit(EXIT_FAILURE);
}

/* The first stack pointer, then the handlers of reset, of NMI and of every fault */
__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};

/* Not inlined, so that nothing touches the FPU before it is on. */
__attribute__((noinline)) static void start(void)
{
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    initialise_monitor_handles();

    uintptr_t here, lowest;
    __asm__ volatile("mov %0, sp" : "=r"(here));
    for (lowest = here - WATCHED; lowest < here; lowest++) *(volatile uint8_t *)lowest = PAINT;
    int status = main();
    for (lowest = here - WATCHED; *(volatile uint8_t *)lowest == PAINT; lowest++) continue;
    printf("stack: %lu bytes, from main down\n", (unsigned long)(here - lowest));
    fflush(stdout);
    _Exit(status);
}

void reset(void)
{
    CPACR |= 0xFu << 20;  /* CP10 and CP11, which are the FPU */
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    start();
}
