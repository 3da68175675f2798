/* A function with a frame, which -msave-restore ends by jumping to a helper. */
int (*volatile callee)(int);

int twice(int n)
{
	return callee(n) + callee(n + 1);
}

int main(void)
{
	return 0;
}
