// What std::span and std::ranges would give. The headers of MySQL 8.0 compile only as C++17.
#pragma once

#include <algorithm>
#include <cstddef>

namespace pkg
{

template <typename Element> class Span
{
public:
  Span(Element *first, size_t count) : m_first(first), m_count(count) {}

  Element *begin() const { return m_first; }
  Element *end() const { return m_first + m_count; }
  size_t size() const { return m_count; }

private:
  Element *m_first;
  size_t m_count;
};

template <typename Range, typename Test> bool any_of(const Range &range, Test test)
{
  return std::any_of(range.begin(), range.end(), test);
}

template <typename Range, typename Test> bool all_of(const Range &range, Test test)
{
  return std::all_of(range.begin(), range.end(), test);
}

template <typename Range, typename Test> bool none_of(const Range &range, Test test)
{
  return !any_of(range, test);
}

} // namespace pkg
