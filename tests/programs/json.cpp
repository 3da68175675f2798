// A real C++ workload: half of the documents are malformed, and parsing those throws.
#include <cstdio>
#include <nlohmann/json.hpp>

extern "C" __attribute__((noinline)) size_t parse_one(const std::string &text)
{
	return nlohmann::json::parse(text).dump().size();
}

int main() noexcept
{
	size_t bytes = 0, errors = 0;
	for (int i = 0; i < 2000; i++) {
		try {
			bytes +=
				parse_one(R"({"list": [1, 2.5, {"deep": [null, "text"]}], "id": )" +
					  std::to_string(i) + (i % 2 ? "}" : "]"));
		} catch (const std::exception &) {
			errors++;
		}
	}
	std::printf("bytes=%zu errors=%zu\n", bytes, errors);
}
