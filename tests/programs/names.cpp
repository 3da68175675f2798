// Functions with long or hostile names.
#include <map>
#include <string>
#include <vector>

#define NOINLINE __attribute__((noinline))

static volatile size_t sink;

namespace shop
{
template <typename T> NOINLINE void weigh(const T &table)
{
	sink = table.size();
}
} // namespace shop

NOINLINE void quoted()
{
	sink = 1;
}
NOINLINE void formula()
{
	sink = 2;
}

int main()
{
	shop::weigh(std::map<std::string, std::vector<std::string>>());
	quoted();
	formula();
}
