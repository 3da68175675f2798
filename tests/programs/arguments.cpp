// Strings, references and classes for --args. Classes differ in how they are passed.
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

volatile long sink;

enum class Mode : unsigned char { Read, Write = 200 };

struct Empty {
};

struct Base {
	int id;
};

struct Derived : Base, Empty {
	float weight;
};

struct Counted {
	long count;
	Counted(long count) : count(count)
	{
	}
	Counted(const Counted &other) : count(other.count)
	{
		sink = 1;
	}
};

struct Holder {
	Counted inner;
};

struct Table {
	std::string name;
	int rows;
	KEEP Table(const char *name, int rows) : name(name), rows(rows)
	{
	}
	KEEP int get(const std::string &key, Mode mode) const
	{
		return rows + (int)key.size() + (int)mode;
	}
};

KEEP std::string join(std::string left, std::string_view right, int &times)
{
	return left.append(right).append((size_t)times, '!');
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
KEEP Counted pass(Empty, Derived derived, Holder holder, std::unique_ptr<int> owned, int last)
{
	sink = derived.id + (long)derived.weight;
	return holder.inner.count + *owned + last;
}

struct Status {
	const char *error;
};

KEEP Status check(const char *error)
{
	sink = 1;
	return { error };
}

KEEP int descend(int depth)
{
	if (!depth)
		throw std::runtime_error("bottom");
	if (depth < 2)
		return descend(depth - 1) + (int)sink;
	try {
		return descend(depth - 1);
	} catch (const std::exception &) {
		return 42;
	}
}

int main() // NOLINT(bugprone-exception-escape)
{
	int times = 2;
	Table table("users", 3);
	sink = table.get("a key that is too long to be stored inline", Mode::Write);
	sink = (long)join(std::string("a\0b", 3), std::string_view("viewed", 4), times).size();
	sink = pass({}, { { 7 }, {}, 1.5F }, { 10 }, std::make_unique<int>(20), 30).count;
	sink = descend(2);
	sink = (long)check(nullptr).error;
	sink = (long)check("full").error;
}
