/* Fills enough blocks for the runtime to time its events several times. */
static volatile int sink;

__attribute__((noinline)) void step(void)
{
	sink++;
}

int main(void)
{
	for (int i = 0; i < 400000; i++)
		step();
}
