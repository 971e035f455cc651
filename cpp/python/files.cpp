#include "files.h"

#include "buffer.h"
#include "handles.h"
#include "paths.h"
#include "proto/data_names.h"
#include "proto/data_origin.h"
#include "proto/diagnosis.h"
#include "proto/load.h"
#include "proto/overwrites.h"
#include "proto/save.h"
#include "zonnx/codec.h"

namespace zonnx::python {
namespace {

using detail::Pieces;

template <class... Targets>
void parse(PyObject* arguments, const char* format, Targets*... targets) {
  if (!PyArg_ParseTuple(arguments, format, targets...)) throw PythonError();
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

Object wrap_all(std::span<TensorProto* const> tensors) {
  Object list = Object::steal(PyList_New(0));
  for (TensorProto* tensor : tensors) {
    check(PyList_Append(list.get(), wrap(MessageRef::share(*tensor)).get()));
  }
  return list;
}

Object load_file(PyObject* arguments) {
  PyObject *message_class, *path;
  int map;
  unsigned threads;
  parse(arguments, "OOpI", &message_class, &path, &map, &threads);
  const std::filesystem::path file = to_path(path);
  Object loaded = call(message_class);
  Message& message = as_message(loaded.get()).edit();
  std::vector<TensorProto*> external;
  {
    const WithoutGil unlocked;
    external = detail::load_finding_external(message, file, {map != 0, threads});
  }
  return Object::steal(PyTuple_Pack(2, loaded.get(), wrap_all(external).get()));
}

Object decode_file(PyObject* arguments) {
  PyObject *message_class, *bytes, *name;
  parse(arguments, "OSO", &message_class, &bytes, &name);
  Object loaded = call(message_class);
  detail::decode_file(as_message(loaded.get()).edit(), share_bytes(bytes),
                      os::text_of(to_path(name)));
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

std::optional<detail::SourceFile::Stamp> stamp_in(PyObject* origin) {
  if (!PyTuple_Check(origin) || PyTuple_Size(origin) < 4) return std::nullopt;
  unsigned long long identity, size;
  long long written;
  parse(PyTuple_GetItem(origin, 3), "KKL", &identity, &size, &written);
  return detail::SourceFile::Stamp{identity, size, written};
}

Object record_origins(PyObject* arguments) {
  PyObject *list, *folder;
  parse(arguments, "O!O", &PyList_Type, &list, &folder);
  std::vector<TensorProto*> tensors;
  for_each(list,
           [&](PyObject* tensor) { tensors.push_back(&unwrap_to_edit<TensorProto>(tensor)); });
  if (folder == Py_None) {
    for (TensorProto* tensor : tensors) detail::record_parsed_location(*tensor);
  } else {
    detail::record_origins(tensors, to_data_folder(folder), stamp_in(folder));
  }
  return none();
}

Object origin_of(PyObject* arguments) {
  PyObject* tensor;
  parse(arguments, "O", &tensor);
  try {
    const DataReference reference(unwrap<TensorProto>(tensor));
    if (const auto source = detail::Survivors().file_of(reference)) {
      const DataFolder& folder = source->folder;
      const auto [identity, size, written] = source->stamp();
      return Object::steal(Py_BuildValue(
          "OOO(KKL)", from_path(folder.path()).get(), from_path(folder.model()).get(),
          folder.trusts_links() ? Py_True : Py_False, static_cast<unsigned long long>(identity),
          static_cast<unsigned long long>(size), static_cast<long long>(written)));
    }
  } catch (const DataRangeError&) {
    // A reference that makes no sense has no origin.
  }
  return none();
}

#ifndef _WIN32
Object is_mapped(PyObject* arguments) {
  unsigned long long device, number;
  parse(arguments, "KK", &device, &number);
  return boolean(os::is_mapped(device, number));
}

Object move_maps(PyObject* arguments) {
  unsigned long long device, number;
  int copy;
  parse(arguments, "KKi", &device, &number, &copy);
  os::move_maps(device, number, copy);
  return none();
}
#endif

Object external_tensors(PyObject* arguments) {
  PyObject* message;
  parse(arguments, "O", &message);
  return wrap_all(external_tensors_of(*as_message(message).message));
}

Object data_file(PyObject* arguments) {
  PyObject *tensor, *folder;
  parse(arguments, "OO", &tensor, &folder);
  const DataReference reference(unwrap<TensorProto>(tensor));
  return from_path(to_data_folder(folder).resolve(reference));
}

Object list_tensors(PyObject* arguments) {
  PyObject* model;
  parse(arguments, "O", &model);
  std::vector<std::pair<MessageRef, TensorRole>> found;
  for (const auto& [tensor, role] : tensors_of(unwrap<ModelProto>(model))) {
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

detail::ModelEncoder to_encoder(PyObject* encode) {
  if (encode == Py_None) return {};
  return [encode](const ModelProto& model) {
    return to_pieces(call(encode, wrap(clone(model))).get());
  };
}

detail::OtherModels to_other_models(PyObject* tuple) {
  PyObject *extensions, *load, *paths;
  parse(tuple, "OOO", &extensions, &load, &paths);
  detail::OtherModels others;
  for_each(extensions, [&](PyObject* extension) { others.extensions.emplace(utf8(extension)); });
  for_each(paths, [&](PyObject* path) { others.paths.push_back(to_path(path)); });
  others.load = [load](const std::filesystem::path& path) {
    return unwrap<ModelProto>(call(load, from_path(path)).get());
  };
  return others;
}

Object check_output(PyObject* arguments) {
  PyObject *message, *path, *tuple;
  parse(arguments, "OOO!", &message, &path, &PyTuple_Type, &tuple);
  const std::filesystem::path file = to_path(path);
  const detail::OtherModels others = to_other_models(tuple);
  if (message != Py_None) {
    detail::check_output(*as_message(message).message, file, others);
  } else {
    detail::refuse_to_replace_model(file);
    detail::refuse_to_replace_data(file, others);
  }
  return none();
}

Object stage_file(PyObject* arguments) {
  PyObject* path;
  parse(arguments, "O", &path);
  const detail::Destination destination(to_path(path));
  detail::StagedFile staged(destination.file);
  if (!destination.in_place) {
    const Progress silent;
    detail::MeteredWriter writer(silent, 0);
    staged.write({}, writer, false);
    staged.keep(true);
  }
  const Object stand_in =
      from_path(destination.in_place ? destination.file : os::unlimited(staged.path()));
  return Object::steal(PyTuple_Pack(2, stand_in.get(), from_path(destination.file).get()));
}

Object replace_file(PyObject* arguments) {
  PyObject *source, *target;
  parse(arguments, "OO", &source, &target);
  os::replace(to_path(source), to_path(target));
  return none();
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
  PyObject *model, *path, *write, *external, *location, *progress, *encode, *others;
  int file_per_tensor, convert_attributes, keep_old_data;
  long long size_threshold, alignment, max_shard_bytes;
  parse(arguments, "OOO(OSpLpLLOp)OO!", &model, &path, &write, &external, &location,
        &file_per_tensor, &size_threshold, &convert_attributes, &alignment, &max_shard_bytes,
        &progress, &keep_old_data, &encode, &PyTuple_Type, &others);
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
      .keep_old_data = keep_old_data != 0,
  };
  const std::filesystem::path file = to_path(path);
  detail::ModelSave save(unwrap<ModelProto>(model), file, options, to_encoder(encode),
                         to_other_models(others));
  {
    const WithoutGil unlocked;
    write == Py_None ? save.write() : save.write(to_sink(write));
  }
  if (save.has_marks()) save.complete_marks(unwrap_to_edit<ModelProto>(model));
  if (save.has_copies()) save.note_copies(unwrap_to_edit<ModelProto>(model));
  const Object warnings = Object::steal(PyList_New(0));
  for (const std::string& warning : save.warnings()) {
    check(PyList_Append(warnings.get(), from_path(os::path_of(warning)).get()));
  }
  const Object size = integer(detail::size_of(save.model_pieces()));
  return Object::steal(PyTuple_Pack(2, size.get(), warnings.get()));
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
  return from_path(to_data_folder(folder).resolve_for_appending(reference));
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
  return from_path(os::path_of(detail::portable_name(BorrowedBuffer(name).view())));
}

}  // namespace

DataFolder to_data_folder(PyObject* folder) {
  if (PyTuple_Check(folder)) {  // as origin_of() gives it
    PyObject *path, *model, *stamp;
    int trust_links;
    parse(folder, "OOp|O", &path, &model, &trust_links, &stamp);
    return to_path(model).empty() ? DataFolder(to_path(path), trust_links)
                                  : DataFolder::of_model(to_path(model), trust_links);
  }
  if (!PyObject_HasAttrString(folder, "trust_links")) return DataFolder(to_path(folder));
  const Object described = Object::borrow(folder);
  const bool trust_links = check(PyObject_IsTrue(described.attribute("trust_links").get()));
  const Object model = described.attribute("model_path");
  return model.get() == Py_None ? DataFolder(to_path(folder), trust_links)
                                : DataFolder::of_model(to_path(model.get()), trust_links);
}

void add_files(PyObject* module) {
  static PyMethodDef functions[] = {
      function<decode_file>("decode_file"),
      function<embed_external>("embed_external"),
      function<lend_raw_data>("lend_raw_data"),
      function<list_tensors>("list_tensors"),
      function<load_file>("load_file"),
      function<path_to_append_to>("path_to_append_to"),
      function<portable_name>("portable_name"),
      function<read_external>("read_external"),
      function<save_model>("save_model"),
      function<write_external>("write_external"),
      function<write_file>("write_file"),
      function<check_output>("check_output"),
      function<stage_file>("stage_file"),
      function<replace_file>("replace_file"),
      function<data_file>("data_file"),
      function<record_origins>("record_origins"),
      function<origin_of>("origin_of"),
      function<external_tensors>("external_tensors"),
#ifndef _WIN32
      function<is_mapped>("is_mapped"),
      function<move_maps>("move_maps"),
#endif
      {},
  };
  check(PyModule_AddFunctions(module, functions));
}

}  // namespace zonnx::python
