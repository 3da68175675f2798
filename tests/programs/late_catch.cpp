// A library that a C program opens. It brings the C++ runtime with it.
namespace
{
struct Error {
	__attribute__((noinline)) ~Error()
	{
		asm volatile("");
	}
};
} // namespace

extern "C" __attribute__((noinline)) void fail()
{
	throw Error();
}

extern "C" void plugin_run()
{
	try {
		fail();
	} catch (const Error &) {
	}
}
