// Builds, prints, parses and searches documents with nlohmann's JSON library, which is made of
// small C++ functions. Usage: json [ROUNDS]. Needs nlohmann-json3-dev.
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

using nlohmann::json;

static json make_document(int seed)
{
	json rows = json::array();
	for (int i = 0; i < 200; i++)
		rows.push_back({ { "id", (i * 7919 + seed) % 1009 },
				 { "name", "row" + std::to_string(i) },
				 { "scores", { i * 0.5, seed, nullptr, i % 2 == 0 } } });
	return rows;
}

int main(int argc, char **argv)
try {
	size_t total = 0;
	for (int round = argc > 1 ? std::atoi(argv[1]) : 1000; round > 0; round--) {
		json document = make_document(round), copy = json::parse(document.dump(1));
		total += json::to_cbor(copy).size() + (copy == document);
		for (const json &row : copy)
			total += row.at("id").get<size_t>();
	}
	std::printf("%zu\n", total);
} catch (const std::exception &error) {
	std::puts(error.what());
	return 1;
}
