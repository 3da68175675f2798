// Functions that people name in fewer words than the demangler does.
#include <string>

#define NOINLINE __attribute__((noinline))

static volatile long sink;

namespace db
{
struct Table {
	NOINLINE void get(int key) const
	{
		sink = key;
	}
	NOINLINE void get(const char *key) const
	{
		sink = static_cast<unsigned char>(*key);
	}
	NOINLINE void operator()(long key) const
	{
		sink = -key;
	}
};

template <typename T> NOINLINE long scan(T key)
{
	return sink += key;
}

NOINLINE std::string label()
{
	return std::to_string(sink);
}

NOINLINE void flush()
{
	sink = 2;
}
} // namespace db

NOINLINE void flush()
{
	sink = 3;
}

NOINLINE void quoted()
{
	sink = 4;
}

int main(int argc, char **argv)
{
	db::Table table;
	table.get(argc);
	table.get(*argv);
	table(argc);
	db::scan(argc);
	db::flush();
	flush();
	quoted();
	return db::label().empty();
}
