__attribute__((noinline)) int finish(int value)
{
	return value * 3;
}

int relay(int value)
{
	return finish(value + 2);
}
