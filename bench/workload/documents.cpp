#include "bench/workload/documents.h"

namespace switchyard::bench {
namespace {

constexpr Bytes kDocumentStart = R"({"model":"TX-40","online":true,"readings":[)";
constexpr Bytes kDocumentEnd = "]}";
constexpr std::size_t kIndexAt = kModelReading.find('0');
constexpr std::size_t kSequenceAt = kModelReading.find("1000000000");
constexpr std::size_t kValueAt = kModelReading.find("100.01");
static_assert(kReadingsPerDocument <= 10, "an index is one digit");

void put_digits(char* to, std::size_t count, std::uint64_t number) {
  for (; count > 0; number /= 10) to[--count] = static_cast<char>('0' + number % 10);
}

}  // namespace

// A number never begins or ends with a zero that a parser would drop.
void write_reading(char* to, const ReadingLabel& label) {
  const std::uint64_t value = label.document * 7919 + label.publisher * 613 + label.index * 37;
  put(to, kModelReading);
  put_digits(to + kIndexAt, 1, label.index);
  put_digits(to + kSequenceAt + 1, 9, label.document);
  put_digits(to + kValueAt, 3, 100 + value % 900);
  put_digits(to + kValueAt + 4, 2, value / 900 % 50 * 2 + 1);
}

std::string level_of_reading(std::size_t index) {
  return {'/', 's', static_cast<char>('0' + index)};
}

std::size_t document_bytes() {
  return kDocumentStart.size() + kReadingsPerDocument * (kModelReading.size() + 1) - 1 +
         kDocumentEnd.size();
}

void write_document(char* to, std::size_t publisher, std::uint64_t document) {
  to = put(to, kDocumentStart);
  for (std::size_t index = 0; index < kReadingsPerDocument; ++index) {
    if (index != 0) *to++ = ',';
    write_reading(to, {publisher, document, index});
    to += kModelReading.size();
  }
  put(to, kDocumentEnd);
}

}  // namespace switchyard::bench
