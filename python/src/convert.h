// Python values to the library's types and back, by the lists of src/fields.
#pragma once

#include <nanobind/nanobind.h>
#include <strings.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

#include "python/src/gil.h"
#include "src/fields/python_fields.h"

namespace j2k::python {

inline constexpr char kCommentEncoding[] = "iso8859_15";

template <class T>
concept Optional = requires(T value) { value.has_value(); };

// An std::vector or std::array of bytes.
template <class T>
concept ByteRange = std::is_same_v<std::ranges::range_value_t<T>, uint8_t>;

[[noreturn]] inline void Refuse(PyObject* type, const char* name, const std::string& wanted, nb::handle given) {
  PyErr_Format(type, "%s must be %s, not %.80R", name, wanted.c_str(), given.ptr());
  throw nb::python_error();
}

// A bytes-like object's memory, which cannot move while this lives.
class Borrowed {
 public:
  explicit Borrowed(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_SIMPLE) != 0) PyErr_Clear();
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { PyBuffer_Release(&view_); }

  [[nodiscard]] bool ok() const { return view_.obj != nullptr; }
  [[nodiscard]] std::span<const uint8_t> bytes() const {
    return {static_cast<const uint8_t*>(view_.buf), static_cast<size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

template <class T>
void Load(nb::handle from, T& to, const char* name);

inline nb::list Items(nb::handle from, const char* name) {
  if (nb::isinstance<nb::str>(from) || nb::isinstance<nb::bytes>(from) || PySequence_Check(from.ptr()) == 0) {
    Refuse(PyExc_TypeError, name, "a sequence", from);
  }
  return nb::list(from);
}

// Python's and NumPy's booleans both convert to 0 or 1, which is never what `rescale=True` or `quality=True` means.
inline bool IsBoolean(nb::handle value) {
  if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) return false;
  const nb::str name = nb::inst_name(value);  // It has its module only in some versions of Python.
  return std::string_view(name.c_str()).ends_with("bool") || std::string_view(name.c_str()).ends_with("bool_");
}

template <class T>
void LoadNumber(nb::handle from, T& to, const char* name) {
  if (IsBoolean(from)) Refuse(PyExc_TypeError, name, std::is_integral_v<T> ? "an integer" : "a number", from);
  if constexpr (std::is_integral_v<T>) {
    if (PyIndex_Check(from.ptr()) == 0) Refuse(PyExc_TypeError, name, "an integer", from);
    if (nb::try_cast(nb::int_(from), to)) return;
    using Range = std::numeric_limits<T>;
    Refuse(PyExc_ValueError, name, "from " + std::to_string(Range::min()) + " to " + std::to_string(Range::max()),
           from);
  } else if (!nb::try_cast(from, to)) {
    Refuse(PyExc_TypeError, name, "a number", from);
  }
}

template <class T>
void LoadWord(nb::handle from, T& to, const char* name) {
  const char* given = nb::isinstance<nb::str>(from) ? nb::borrow<nb::str>(from).c_str() : nullptr;
  for (const auto& [value, word] : WordsOf(to)) {
    if (given != nullptr && strcasecmp(given, word) == 0) {
      to = value;
      return;
    }
  }
  std::string choices;
  for (const auto& [value, word] : WordsOf(to))
    choices.append(choices.empty() ? "one of '" : ", '").append(word).append("'");
  Refuse(PyExc_ValueError, name, choices, from);
}

template <class T>
void LoadBytes(nb::handle from, T& to, const char* name) {
  const Borrowed borrowed(from);
  if (!borrowed.ok()) Refuse(PyExc_TypeError, name, "bytes", from);
  if constexpr (requires { to.resize(0); }) to.resize(borrowed.bytes().size());
  if (to.size() != borrowed.bytes().size()) Refuse(PyExc_ValueError, name, std::to_string(to.size()) + " bytes", from);
  std::ranges::copy(borrowed.bytes(), to.begin());
}

// From a dict of some of the fields, or a sequence of all. In a dict, None leaves the default.
template <class T>
void LoadFields(nb::handle from, T& to, const char* name) {
  if (!nb::isinstance<nb::dict>(from)) {
    size_t count = 0;
    VisitFields(to, [&](const char*, auto&) { ++count; });
    if (PySequence_Check(from.ptr()) == 0 || nb::len(from) != count) {
      std::string names;
      VisitFields(to, [&](const char* field, auto&) { names.append(names.empty() ? "(" : ", ").append(field); });
      Refuse(PyExc_TypeError, name, names + ")", from);
    }
    count = 0;
    VisitFields(to, [&](const char*, auto& field) { Load(nb::object(from[nb::int_(count++)]), field, name); });
    return;
  }
  const auto unused = nb::steal<nb::dict>(PyDict_Copy(from.ptr()));
  VisitFields(to, [&](const char* key, auto& field) {
    if (nb::len(unused) == 0) return;
    if (const nb::object value = unused.attr("pop")(key, nb::none()); !value.is_none()) Load(value, field, key);
  });
  for (const auto& item : unused) {
    PyErr_Format(PyExc_TypeError, "%R is not one of the %s", item.first.ptr(), name);
    throw nb::python_error();
  }
}

// Raises TypeError or ValueError, with `name` in the message.
template <class T>
void Load(nb::handle from, T& to, const char* name) {
  if constexpr (std::is_same_v<T, bool>) {
    if (PyNumber_Check(from.ptr()) == 0) Refuse(PyExc_TypeError, name, "True or False", from);
    to = static_cast<bool>(nb::bool_(from));
  } else if constexpr (std::is_arithmetic_v<T>) {
    LoadNumber(from, to, name);
  } else if constexpr (requires { WordsOf(to); }) {
    LoadWord(from, to, name);
  } else if constexpr (Optional<T>) {
    typename T::value_type value{};
    Load(from, value, name);
    to = std::move(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    LoadBytes(nb::isinstance<nb::str>(from) ? from.attr("encode")() : nb::borrow(from), to, name);
  } else if constexpr (std::is_same_v<T, Comment>) {
    to.is_text = nb::isinstance<nb::str>(from);
    LoadBytes(to.is_text ? CallPython(from.attr("encode"), nb::make_tuple(kCommentEncoding)) : nb::borrow(from),
              to.bytes, name);
  } else if constexpr (std::is_same_v<T, PixelFunction>) {
    if (!nb::try_cast(from, to)) Refuse(PyExc_TypeError, name, "from Context.compile", from);
  } else if constexpr (std::is_same_v<T, std::span<const uint8_t>>) {
    if (!nb::isinstance<nb::bytes>(from)) Refuse(PyExc_TypeError, name, "bytes", from);
    to = Borrowed(from).bytes();  // Those of a bytes object never move.
  } else if constexpr (ByteRange<T>) {
    LoadBytes(from, to, name);
  } else if constexpr (std::ranges::range<T>) {
    const bool one_for_all = std::is_same_v<T, std::vector<float>> && PySequence_Check(from.ptr()) == 0;
    const nb::list items = Items(one_for_all ? nb::make_tuple(from) : from, name);
    if constexpr (requires { to.resize(0); }) to.resize(items.size());
    if (to.size() != items.size()) Refuse(PyExc_ValueError, name, std::to_string(to.size()) + " numbers", from);
    for (size_t i = 0; i < to.size(); ++i) Load(nb::object(items[i]), to[i], name);
  } else {
    LoadFields(from, to, name);
  }
}

template <class T>
T Loaded(nb::handle from, const char* name) {
  T value{};
  Load(from, value, name);
  return value;
}

// Text from a file, or about one, may hold any bytes.
inline nb::object Text(const std::string& bytes, const char* encoding = "utf-8") {
  return nb::steal(
      ParkingAtExit([&] { return PyUnicode_Decode(bytes.data(), std::ssize(bytes), encoding, "replace"); }));
}

// These strings are kept as bytes, since only their reader knows their encoding.
inline nb::list BytesOfEach(const std::vector<std::string>& strings) {
  nb::list items;
  for (const std::string& bytes : strings) items.append(nb::bytes(bytes.data(), bytes.size()));
  return items;
}

// A struct becomes a dict.
template <class T>
nb::object Dump(const T& from) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(from);
  } else if constexpr (requires { WordsOf(from); }) {
    return nb::str(NameIn(WordsOf(from), from));
  } else if constexpr (Optional<T>) {
    return from ? Dump(*from) : nb::none();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return Text(from);
  } else if constexpr (std::is_same_v<T, Comment>) {
    return from.is_text ? Text(from.bytes, kCommentEncoding) : nb::bytes(from.bytes.data(), from.bytes.size());
  } else if constexpr (std::is_same_v<T, XmlAssociation>) {
    return BytesOfEach(from.labels);
  } else if constexpr (std::is_same_v<T, StageTime>) {
    return nb::make_tuple(Name(from.stage), from.milliseconds);
  } else if constexpr (ByteRange<T>) {
    return nb::bytes(from.data(), from.size());
  } else if constexpr (std::ranges::range<T>) {
    nb::list items;
    for (const auto& item : from) items.append(Dump(item));
    return items;
  } else {
    nb::dict fields;
    VisitFields(from, [&](const char* name, const auto& field) { fields[name] = Dump(field); });
    if constexpr (std::is_same_v<T, ImageInfo>) fields["xml"] = BytesOfEach(from.xml);
    return fields;
  }
}

inline nb::object Import(const char* name) {
  nb::object module = nb::steal(ParkingAtExit([&] { return PyImport_ImportModule(name); }));
  if (!module.is_valid()) throw nb::python_error();
  return module;
}

inline void Check(const Status& status) {
  RaisePendingException();
  if (status.ok()) return;
  const nb::object error =
      CallPython(Import("j2k._errors").attr("Error"), nb::make_tuple(Name(status.code()), Text(status.message())));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

// Gives the value, or raises j2k.Error.
template <class T>
T Take(Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace j2k::python
