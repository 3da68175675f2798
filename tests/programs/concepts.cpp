// Functions whose symbols use the mangling that clang 18 introduced, or are very long.
#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace db
{
template <class T>
concept Whole = std::integral<T>;

template <Whole T> T twice(T value)
{
	return value + value;
}

template <auto Value> void constant()
{
}

template <class T> void required(T) requires Whole<T>
{
}

template <template <class...> class Holder, class T> void holder(const Holder<T> &)
{
}

template <int... Numbers> void lengthy(std::integer_sequence<int, Numbers...>)
{
}
} // namespace db

int main()
{
	std::vector<int> numbers{ 3, 1, 2 };
	db::constant<3>();
	db::required(1);
	db::holder(numbers);
	db::lengthy(std::make_integer_sequence<int, 300>());
	std::ranges::sort(numbers);
	return db::twice(*std::ranges::find(numbers, 1)) - 2;
}
