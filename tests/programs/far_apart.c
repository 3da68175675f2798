/* A program whose two parts can be linked further apart than any branch reaches. */
static volatile int sink;

__attribute__((noinline, section(".far"))) int distant(int x)
{
	return x + sink;
}

__attribute__((noinline)) int close_by(int x)
{
	return distant(x) - 1;
}

int main(void)
{
	return close_by(1) * 2;
}
