/* SVE arguments and results outlive a handler that overwrites them.
 * flags: -march=armv8.2-a+sve
 * exit: 0
 * stdout: wrong=0 handled=2
 * calls: main=1 scale=1
 */
#include <arm_sve.h>
#include <stdio.h>

int __xray_set_handler(void (*handler)(int32_t, int));
int __xray_patch(void);

static volatile int handled;

__attribute__((xray_never_instrument)) static void overwrite(int32_t id, int type)
{
	(void)id, (void)type;
	handled++;
	__asm__ volatile("dup z0.b, #7; dup z1.b, #7; pfalse p0.b" : : : "z0", "z1", "p0");
}

__attribute__((noinline)) svint32_t scale(svbool_t lanes, svint32_t a, svint32_t b)
{
	return svmul_s32_z(lanes, a, b);
}

int main(void)
{
	int32_t lanes[64], wrong = 0;
	__xray_patch();
	__xray_set_handler(overwrite);
	svst1_s32(svptrue_b32(), lanes, scale(svptrue_b32(), svindex_s32(0, 1), svindex_s32(1, 1)));
	__xray_set_handler(NULL);
	for (int i = 0; i < (int)svcntw(); i++)
		wrong += lanes[i] != i * (i + 1);
	printf("wrong=%d handled=%d\n", wrong, handled);
	return 0;
}
