/* Runs patched sleds with no C library. It prints each tag that its trampoline is given, and then
 * the result of the traced calls. patch_file has turned the sleds on beforehand. */
#define UNTRACED __attribute__((xray_never_instrument))
#define NOINLINE __attribute__((noinline))

enum { WRITE = 64, EXIT = 93 };

long system_call(long a, long b, long c, long number);

#ifdef __riscv
/* RISC-V 32. t0 holds the sled's end, and the tag is 40 bytes before that. */
__asm__(".globl system_call, trampoline\n"
	"system_call: mv a7, a3; ecall; ret\n"
	"trampoline: addi sp, sp, -128\n"
	".irp n, 1, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31\n"
	"sw x\\n, 4 * \\n(sp)\n .endr\n"
	"lw a0, -40(t0); call print\n"
	".irp n, 1, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31\n"
	"lw x\\n, 4 * \\n(sp)\n .endr\n"
	"addi sp, sp, 128; jr t0");
#else
/* LoongArch. The tag is 32 bytes before the return address. */
__asm__(".globl system_call, trampoline\n"
	"system_call: move $a7, $a3; syscall 0; ret\n"
	"trampoline: addi.d $sp, $sp, -176\n"
	".irp n, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20\n"
	"st.d $r\\n, $sp, 8 * \\n\n .endr\n"
	"ld.w $a0, $ra, -32; bl print\n"
	".irp n, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20\n"
	"ld.d $r\\n, $sp, 8 * \\n\n .endr\n"
	"addi.d $sp, $sp, 176; ret");
#endif

UNTRACED void print(unsigned value)
{
	char line[9];
	for (int i = 0; i < 8; i++)
		line[i] = "0123456789abcdef"[value >> (28 - 4 * i) & 15];
	line[8] = '\n';
	system_call(1, (long)line, sizeof line, WRITE);
}

NOINLINE int sum(int a, int b, int c, int d, int e, int f, int g, int h)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

int (*volatile chosen)(int, int, int, int, int, int, int, int) = sum;

NOINLINE int indirect(int n)
{
	return chosen(n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7);
}

NOINLINE int direct(int n)
{
	return indirect(n + 1);
}

volatile int input;

UNTRACED void _start(void)
{
	print((unsigned)direct(input));
	system_call(0, 0, 0, EXIT);
}
