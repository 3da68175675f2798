static volatile int notes;

__attribute__((noinline)) static void note(void)
{
	notes++;
}
__attribute__((constructor)) static void arrive(void)
{
	note();
	notes++;
}
__attribute__((destructor)) static void depart(void)
{
	note();
	notes++;
}
