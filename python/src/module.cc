// j2k._core, the private half of the Python package. j2k/_core.pyi describes it.
#include <nanobind/nanobind.h>

#include <array>

#include "j2k/dicom.hpp"
#include "python/src/decoding.h"
#include "python/src/dlpack.h"
#include "python/src/encoding.h"
#include "python/src/stacking.h"

namespace j2k::python {
namespace {

// NOLINTBEGIN(performance-unnecessary-value-param): nanobind passes handles by value.

Stream StreamOf(uintptr_t handle) { return reinterpret_cast<Stream>(handle); }
uintptr_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// `borrowed` must outlive the image.
Image Open(nb::handle source, const nb::dict& keywords, BorrowedInputs& borrowed) {
  const auto limits = Loaded<Limits>(keywords, "limits");
  const Input input = Take(borrowed.Add(source));
  return Take(WithoutGil([&] { return input.Open(limits); }));
}

template <class T>
nb::list FieldNames() {
  T value;
  nb::list names;
  VisitFields(value, [&](const char* name, const auto&) { names.append(name); });
  return names;
}

// Gives the picture, and the form of its array.
nb::tuple WithForm(const PictureInfo& picture, const DecodeRequest& request) {
  Check(CheckVideoSize(picture, request.output.format));
  int nowhere = 0;
  return nb::make_tuple(Dump(picture), FormOf(picture, Take(PackedAt(request.output, picture, &nowhere))).ToTuple());
}

// `said` has the fields of DicomAttributes, in their order. It gives those of DicomSamples.
nb::tuple InterpretFrame(nb::handle file, const nb::tuple& said) {
  const auto number = [&](size_t index) { return Loaded<uint32_t>(nb::object(said[index]), "an attribute"); };
  const DicomAttributes attributes{
      number(0), number(1), number(2),
      number(3), number(4), Loaded<std::string>(nb::object(said[5]), "the Photometric Interpretation")};
  BorrowedInputs borrowed;
  const DicomSamples samples = Take(InterpretDicomFrame(attributes, Open(file, nb::dict(), borrowed).info()));
  return nb::make_tuple(samples.is_signed, Dump(samples.ycbcr), Dump(samples.narrow_to), Text(samples.warning));
}

void BindInspection(nb::module_& module) {
  module.def("info", [](nb::handle source, const nb::dict& limits) {
    BorrowedInputs borrowed;
    return Dump(Open(source, limits, borrowed).info());
  });
  module.def("describe", [](nb::handle source, const nb::dict& keywords, const nb::dict& limits) {
    const DecodeRequest request = LoadDecodeRequest(keywords);
    BorrowedInputs borrowed;
    const Image image = Open(source, limits, borrowed);
    return WithForm(Take(WithoutGil([&] { return Describe(image, request.options); })), request);
  });
  module.def("inspect_codestream", [](nb::handle source, const nb::dict& limits) {
    BorrowedInputs borrowed;
    const Image image = Open(source, limits, borrowed);
    return Dump(Take(WithoutGil([&] { return InspectCodestream(image); })));
  });
  module.def("inspect_backend", [](nb::handle name) {
    const auto backend = Loaded<Backend>(name, "backend");
    return Dump(Take(WithoutGil([&] { return InspectBackend(backend); })));
  });
  module.def("interpret_dicom_frame", &InterpretFrame);
}

// The buffer protocol, which is NumPy's quickest way to take memory. The package uses it only for the host's.
int LendBuffer(PyObject* self, Py_buffer* view, int flags) {
  const Buffer& buffer = *nb::inst_ptr<Buffer>(self);
  return PyBuffer_FillInfo(view, self, buffer.data(), static_cast<Py_ssize_t>(buffer.size()), /*readonly=*/0, flags);
}

void BindContext(nb::module_& module) {
  module.def("default_device", [](uintptr_t stream) {
    const Result<int> device = WithoutGil([&] { return DefaultDevice(StreamOf(stream)); });
    return device.ok() ? Dump(*device) : nb::none();
  });
  nb::class_<Session>(module, "Context")
      .def("__init__",
           [](Session* self, const nb::dict& keywords) {
             const auto options = Loaded<ContextOptions>(keywords, "context options");
             new (self) Session{Take(WithoutGil([&] { return Context::Create(options); })), options.limits};
           })
      .def_prop_ro("backend", [](const Session& self) { return Dump(self.context.backend()); })
      .def_prop_ro("device", [](const Session& self) { return Dump(self.context.device()); })
      .def_prop_ro("device_name", [](const Session& self) { return Dump(self.context.device_name()); })
      .def("allocate_on_device",
           [](const Session& self, size_t size) {
             return Take(WithoutGil([&] { return self.context.Allocate(Memory::kDevice, size); }));
           })
      .def("copy",
           [](const Session& self, uintptr_t to, uintptr_t from, size_t size) {
             Check(WithoutGil(
                 [&] { return self.context.Copy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), size); }));
           })
      .def("use_on_any_stream", [](const Session& self, const Buffer& buffer) { self.context.UseOnAnyStream(buffer); })
      .def("wait_for_device",
           [](const Session& self) { Check(WithoutGil([&] { return self.context.WaitForDevice(); })); })
      .def("compile",
           [](const Session& self, nb::handle source) {
             const auto text = Loaded<std::string>(source, "source");
             return Take(WithoutGil([&] { return self.context.Compile(text); }));
           })
      .def("memory_usage", [](const Session& self) { return Dump(self.context.memory_usage()); })
      .def("trim", [](const Session& self) { WithoutGil([&] { self.context.Trim(); }); });

  nb::class_<PixelFunction>(module, "PixelFunction", "A function from Context.compile.").attr("__module__") = "j2k";
  const std::array slots = {PyType_Slot{Py_bf_getbuffer, reinterpret_cast<void*>(&LendBuffer)}, PyType_Slot{}};
  nb::class_<Buffer>(module, "Buffer", nb::type_slots(slots.data())).def_prop_ro("address", [](const Buffer& self) {
    return AddressOf(self.data());
  });
}

// From (stream, timings, allow_cpu).
BatchOptions BatchOptionsOf(const nb::tuple& given) {
  BatchOptions options{.stream = StreamOf(nb::cast<uintptr_t>(given[0])), .timings = nb::cast<bool>(given[1])};
  if (!given[2].is_none()) options.allow_cpu = nb::cast<bool>(given[2]);
  return options;
}

void BindContainer(nb::module_& module) {
  nb::class_<OpenContainer>(module, "Container")
      .def(
          "__init__",
          [](OpenContainer* self, nb::handle source, const nb::dict& limits) {
            new (self) OpenContainer(source, limits);
          },
          nb::arg().none(), nb::arg())
      .def("info", &OpenContainer::Info)
      .def("image_info", &OpenContainer::ImageInfoOf)
      .def("make_resident", &OpenContainer::MakeResident)
      .def("describe",
           [](const OpenContainer& self, const Session& session, nb::handle row, const nb::dict& keywords,
              const nb::tuple& size) {
             const DecodeRequest common = LoadDecodeRequest(keywords);
             const ReadRequest read = LoadReads(row, common).at(0);
             const std::optional<Size> wanted = Stacking::LoadSize(size);
             return WithForm(Take(WithoutGil([&] { return DescribeRead(self.get(), session.context, read, wanted); })),
                             common);
           })
      .def("transcode",
           [](const OpenContainer& self, const Session& session, nb::handle coder, nb::handle write,
              const nb::tuple& batch) { return self.Transcode(session, coder, write, BatchOptionsOf(batch)); });
}

template <class T, class... Arguments>
nb::class_<T> BindFlight(nb::module_& module, const char* name) {
  return nb::class_<T>(module, name)
      .def("__init__", [](T* self, const Session& session, Arguments... arguments,
                          const nb::tuple& batch) { new (self) T(session, arguments..., BatchOptionsOf(batch)); })
      .def("poll", &T::Poll)
      .def("wait", &T::Wait);
}

void Bind(nb::module_& module) {
  // Contexts and arrays may rightly live until the interpreter ends.
  nb::set_leak_warnings(false);
  module.attr("version") = Version();
  module.attr("option_names") =
      nb::make_tuple(FieldNames<DecodeRequest>(), FieldNames<EncodeRequest>(), FieldNames<TranscodeOptions>(),
                     FieldNames<ContextOptions>(), FieldNames<Limits>());
  BindInspection(module);
  BindContext(module);
  BindContainer(module);
  BindFlight<Reading, nb::handle, nb::handle, nb::dict, nb::list, bool>(module, "Reading");
  BindFlight<Stacking, nb::list, nb::handle, nb::dict, nb::tuple, nb::list>(module, "Stacking");
  BindFlight<Decoding, nb::list, nb::dict, nb::dict, nb::list, bool>(module, "Decoding");
  BindFlight<Encoding, nb::list, nb::list, nb::list, nb::dict>(module, "Encoding");
  BindFlight<Transcoding, nb::list, nb::dict, nb::dict>(module, "Transcoding").def("unopened", &Transcoding::Unopened);
  module.def("from_dlpack", &FromDlpack);
  module.def("to_dlpack", &ToDlpack);
}

}  // namespace
}  // namespace j2k::python

NB_MODULE(_core, module) { j2k::python::Bind(module); }

// NOLINTEND(performance-unnecessary-value-param)
