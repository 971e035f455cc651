#include "files.h"

#include "buffer.h"
#include "handles.h"
#include "proto/data_names.h"
#include "proto/diagnosis.h"
#include "proto/save.h"
#include "zonnx/codec.h"

namespace zonnx::python {
namespace {

using detail::Pieces;

template <class... Targets>
void parse(PyObject* arguments, const char* format, Targets*... targets) {
  if (!PyArg_ParseTuple(arguments, format, targets...)) throw PythonError();
}

template <class... Arguments>
Object call(PyObject* function, const Arguments&... arguments) {
  return Object::steal(PyObject_CallFunctionObjArgs(function, arguments.get()..., nullptr));
}

Object from_path(const std::filesystem::path& path) {
  return Object::steal(PyUnicode_DecodeFSDefault(path.c_str()));
}

template <class M>
M& unwrap_to_edit(PyObject* object) {
  return static_cast<M&>(as_message(object, type_of<M>()).edit());
}

// To a checker a bad range makes a model invalid, but onnx's loaders raise ValueError for it.
template <Object (*Function)(PyObject*)>
Object with_value_errors(PyObject*, PyObject* arguments) {
  try {
    return Function(arguments);
  } catch (const DataRangeError& error) {
    throw std::invalid_argument(error.what());
  }
}

template <Object (*Function)(PyObject*)>
PyMethodDef function(const char* name) {
  return method<with_value_errors<Function>>(name, METH_VARARGS);
}

// Reading ----------------------------------------------------------------------------------------

Object load_file(PyObject* arguments) {
  PyObject *message_class, *path;
  int map;
  unsigned threads;
  parse(arguments, "OOpI", &message_class, &path, &map, &threads);
  const std::filesystem::path file = to_path(path);
  Object loaded = call(message_class);
  Message& message = as_message(loaded.get()).edit();
  {
    const WithoutGil unlocked;
    load_into(message, file, {map != 0, threads});
  }
  return loaded;
}

Object decode_file(PyObject* arguments) {
  PyObject *message_class, *bytes, *name;
  parse(arguments, "OSO", &message_class, &bytes, &name);
  Object loaded = call(message_class);
  detail::decode_file(as_message(loaded.get()).edit(), share_bytes(bytes), to_path(name).string());
  return loaded;
}

// The arguments are (tensors, folder, map, threads).
std::vector<Buffer> read_tensors(PyObject* arguments, std::vector<Object>& tensors) {
  PyObject *iterable, *folder;
  int map;
  unsigned threads;
  parse(arguments, "OOpI", &iterable, &folder, &map, &threads);
  std::vector<DataReference> references;
  for_each(iterable, [&](PyObject* tensor) {
    references.emplace_back(unwrap<TensorProto>(tensor));
    tensors.push_back(Object::borrow(tensor));
  });
  const DataFolder data_folder = to_data_folder(folder);
  const WithoutGil unlocked;
  return read_external_data(references, data_folder, {map != 0, threads});
}

Object read_external(PyObject* arguments) {
  std::vector<Object> tensors;
  Object views = Object::steal(PyList_New(0));
  for (Buffer& payload : read_tensors(arguments, tensors)) {
    check(PyList_Append(views.get(), to_memoryview(std::move(payload)).get()));
  }
  return views;
}

Object embed_external(PyObject* arguments) {
  std::vector<Object> tensors;
  std::vector<Buffer> payloads = read_tensors(arguments, tensors);
  for (size_t i = 0; i < tensors.size(); ++i) {
    embed(unwrap_to_edit<TensorProto>(tensors[i].get()), std::move(payloads[i]));
  }
  return none();
}

Object list_tensors(PyObject* arguments) {
  PyObject* model;
  int external_only;
  parse(arguments, "Op", &model, &external_only);
  std::vector<std::pair<MessageRef, TensorRole>> found;
  for (const auto& [tensor, role] : tensors_of(unwrap<ModelProto>(model))) {
    if (external_only && !is_external(*tensor)) continue;
    found.emplace_back(MessageRef::share(const_cast<TensorProto&>(*tensor)), role);
  }
  static constexpr const char* kRoles[] = {"initializer", "attribute", "other"};
  Object pairs = Object::steal(PyList_New(0));
  for (const auto& [tensor, role] : found) {
    const Object pair =
        Object::steal(Py_BuildValue("Os", wrap(tensor).get(), kRoles[static_cast<int>(role)]));
    check(PyList_Append(pairs.get(), pair.get()));
  }
  return pairs;
}

// Writing ----------------------------------------------------------------------------------------

// Also the moment at which Ctrl-C takes effect.
Progress to_progress(PyObject* callback) {
  return [callback](uint64_t done, uint64_t total) {
    const WithGil gil;
    check(PyErr_CheckSignals());
    if (callback != Py_None) call(callback, integer(done), integer(total));
  };
}

std::function<void(std::span<const Buffer>)> to_sink(PyObject* write) {
  return [write](std::span<const Buffer> pieces) {
    const WithGil gil;
    for (const Buffer& piece : pieces) call(write, to_memoryview(piece));
  };
}

Pieces to_pieces(PyObject* contents) {
  if (PyBytes_Check(contents)) return {share_bytes(contents)};
  return Encoder(*as_message(contents).message).pieces();
}

detail::ModelLoader to_loader(PyObject* load) {
  return [load](const std::filesystem::path& path) {
    return unwrap<ModelProto>(call(load, from_path(path)).get());
  };
}

detail::ModelFormat to_format(PyObject* encode, PyObject* load_replaced, PyObject* load_neighbour) {
  detail::ModelFormat format{.load = {to_loader(load_replaced), to_loader(load_neighbour)}};
  if (encode != Py_None) {
    format.encode = [encode](const ModelProto& model) {
      return to_pieces(call(encode, wrap(clone(model))).get());
    };
  }
  return format;
}

Object write_file(PyObject* arguments) {
  PyObject *contents, *path, *write, *callback;
  parse(arguments, "OOOO", &contents, &path, &write, &callback);
  const Pieces pieces = to_pieces(contents);
  const Progress progress = to_progress(callback);
  if (write != Py_None) {
    detail::MeteredWriter(progress, detail::size_of(pieces)).write(pieces, to_sink(write));
  } else {
    const std::filesystem::path file = to_path(path);
    const WithoutGil unlocked;
    detail::write_file(file, pieces, progress);
  }
  return integer(detail::size_of(pieces));
}

Object save_model(PyObject* arguments) {
  PyObject *model, *path, *write, *external, *location, *progress, *encode, *load_replaced,
      *load_neighbour;
  int file_per_tensor, convert_attributes;
  long long size_threshold, alignment, max_shard_bytes;
  parse(arguments, "OOO(OSpLpLLO)(OOO)", &model, &path, &write, &external, &location,
        &file_per_tensor, &size_threshold, &convert_attributes, &alignment, &max_shard_bytes,
        &progress, &encode, &load_replaced, &load_neighbour);
  const SaveOptions options{
      .layout = external == Py_None                ? Layout::kAutomatic
                : check(PyObject_IsTrue(external)) ? Layout::kExternalData
                                                   : Layout::kOneFile,
      .location = std::string(BorrowedBuffer(location).view()),
      .file_per_tensor = file_per_tensor != 0,
      .size_threshold = static_cast<uint64_t>(std::max(size_threshold, 0LL)),
      .convert_attributes = convert_attributes != 0,
      .alignment = static_cast<uint64_t>(alignment),
      .max_shard_bytes = static_cast<uint64_t>(max_shard_bytes),
      .progress = to_progress(progress),
  };
  const std::filesystem::path file = to_path(path);
  detail::ModelSave save(unwrap<ModelProto>(model), file, options,
                         to_format(encode, load_replaced, load_neighbour));
  {
    const WithoutGil unlocked;
    write == Py_None ? save.write() : save.write(to_sink(write));
  }
  return integer(detail::size_of(save.model_pieces()));
}

Object write_external(PyObject* arguments) {
  PyObject *model, *folder;
  parse(arguments, "OO", &model, &folder);
  const DataFolder data_folder = to_data_folder(folder);
  write_external_data(unwrap_to_edit<ModelProto>(model), data_folder);
  return none();
}

Object path_to_append_to(PyObject* arguments) {
  PyObject *tensor, *folder;
  parse(arguments, "OO", &tensor, &folder);
  const DataReference reference(unwrap<TensorProto>(tensor));
  const DataFolder data_folder = to_data_folder(folder);
  const std::filesystem::path path = data_folder.resolve_for_writing(reference);
  return from_path(std::filesystem::exists(path) ? data_folder.resolve(reference) : path);
}

Object lend_raw_data(PyObject* arguments) {
  PyObject *tensor, *lender;
  parse(arguments, "OO", &tensor, &lender);
  const std::shared_ptr<BorrowedBuffer> loan(new BorrowedBuffer(lender), [](BorrowedBuffer* ended) {
    const WithGil gil;
    delete ended;
  });
  unwrap_to_edit<TensorProto>(tensor).raw_data =
      Buffer({loan, loan->view().data()}, loan->view().size());
  return none();
}

Object portable_name(PyObject* arguments) {
  PyObject* name;
  parse(arguments, "S", &name);
  return from_path(detail::portable_name(BorrowedBuffer(name).view()));
}

}  // namespace

std::filesystem::path to_path(PyObject* path) {
  PyObject* encoded;
  if (!PyUnicode_FSConverter(path, &encoded)) throw PythonError();
  return PyBytes_AS_STRING(Object::steal(encoded).get());
}

DataFolder to_data_folder(PyObject* folder) {
  if (!PyObject_HasAttrString(folder, "model_path")) return DataFolder(to_path(folder));
  return DataFolder::of_model(to_path(Object::borrow(folder).attribute("model_path").get()));
}

void add_files(PyObject* module) {
  static PyMethodDef functions[] = {
      function<decode_file>("decode_file"),     function<embed_external>("embed_external"),
      function<lend_raw_data>("lend_raw_data"), function<list_tensors>("list_tensors"),
      function<load_file>("load_file"),         function<path_to_append_to>("path_to_append_to"),
      function<portable_name>("portable_name"), function<read_external>("read_external"),
      function<save_model>("save_model"),       function<write_external>("write_external"),
      function<write_file>("write_file"),       {},
  };
  check(PyModule_AddFunctions(module, functions));
}

}  // namespace zonnx::python
