/* A library whose one private function is named by -DNAME. */
static volatile int sink;

#ifndef NAME
#define NAME helper
#endif

__attribute__((noinline)) static void NAME(void)
{
	sink++;
}

void entry(void)
{
	NAME();
	__xray_customevent("plugin", 6);
	sink++;
}
