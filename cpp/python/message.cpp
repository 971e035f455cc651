#include "message.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "buffer.h"
#include "repeated.h"
#include "values.h"
#include "zonnx/codec.h"

namespace zonnx::python {
namespace {

const MessageType& type_of_class(PyObject* python_class) {
  const auto found = std::ranges::find(
      message_classes, reinterpret_cast<PyTypeObject*>(python_class), &MessageClass::type);
  if (found == message_classes.end()) raise(PyExc_TypeError, "%R is abstract", python_class);
  return message_types()[found - message_classes.begin()];
}

Object create(PyObject* python_class, PyObject* const* arguments, Py_ssize_t count,
              PyObject* keywords) {
  return wrap(construct(type_of_class(python_class), arguments, count, keywords));
}

#ifndef Py_LIMITED_API
Object call_class(PyObject* python_class, PyObject* const* arguments, size_t count,
                  PyObject* keywords) {
  return create(python_class, arguments, PyVectorcall_NARGS(count), keywords);
}
#endif

// These two serve code that calls __new__ and __init__, and any call of a class in the stable ABI.
Object create_empty(PyObject* python_class, PyObject*, PyObject*) {
  return wrap(MessageRef(type_of_class(python_class)));
}

void initialize(MessageObject* self, PyObject* arguments, PyObject* keywords) {
  const MessageType& type = self->message->type_info();
  if (PyTuple_GET_SIZE(arguments)) {
    raise(PyExc_TypeError, "%s takes only keyword arguments", type.name.data());
  }
  if (!keywords) return;
  const MessageRef fields = from_dict(type, keywords);
  merge(self->edit(), std::move(*fields));
  self->adopt_merged_children();
}

Object unset_child(MessageObject* self, const Field& field) {
  if (Dependent* held = self->dependent(field)) return Object::borrow(held);
  Object child = wrap(MessageRef(field.message_type()));
  static_cast<MessageObject*>(child.get())->link(*self, field);
  return child;
}

Object get_field(MessageObject* self, const Field* field) {
  const Overloaded get{
      [&]<class T>(const Scalar<T>& scalar) { return to_python(*field, scalar.value()); },
      [&](const String& string) { return to_python(*field, string); },
      [&](const MessageRef& child) { return child ? wrap(child) : unset_child(self, *field); },
      [&](const auto&) { return wrap_repeated(*self, *field); },
  };
  return visit_field(std::as_const(*self->message), *field, get);
}

void set_field(MessageObject* self, PyObject* value, const Field* field) {
  const char* name = field->name.data();
  if (!value) raise(PyExc_AttributeError, "field '%s' cannot be deleted: use ClearField()", name);
  const char* refusal = "field '%s' cannot be assigned: use its %s()";
  if (field->repeated()) raise(PyExc_AttributeError, refusal, name, "extend");
  Message& message = self->edit();
  if (field->type == FieldType::kMessage) raise(PyExc_AttributeError, refusal, name, "CopyFrom");
  set_scalar(message, *field, value);
}

// The member of a oneof that is set, or null. Raises ValueError if there is no such oneof.
const Field* member_of_oneof(const Message& message, PyObject* name, const char* kind) {
  const std::string_view oneof = utf8(name);
  bool exists = false;
  for (const Field& field : message.type_info().fields) {
    if (oneof.empty() || field.oneof != oneof) continue;
    if (has_field(message, field)) return &field;
    exists = true;
  }
  if (exists) return nullptr;
  raise(PyExc_ValueError, "%s has no %s %R", message.type_info().name.data(), kind, name);
}

int contains(MessageObject* self, PyObject* name) {
  const Field* field = find_field(self->message->type_info(), name);
  if (!field) return member_of_oneof(*self->message, name, "field") != nullptr;
  if (field->repeated()) raise(PyExc_ValueError, "field %R is repeated: test its length", name);
  return has_field(*self->message, *field);
}

Object has_field_method(MessageObject* self, PyObject* name) {
  return boolean(contains(self, name));
}

Object which_oneof(MessageObject* self, PyObject* name) {
  const Field* field = member_of_oneof(*self->message, name, "oneof");
  return field ? text(field->name) : none();
}

Object clear_field_method(MessageObject* self, PyObject* name) {
  Message& message = self->edit();
  const Field* field = find_field(message.type_info(), name);
  if (!field) field = member_of_oneof(message, name, "field");
  if (field) {
    self->detach(*field);
    clear_field(message, *field);
  }
  return none();
}

Object clear_method(MessageObject* self, PyObject*) {
  Message& message = self->edit();
  while (self->dependents) self->detach(*self->dependents->field);
  clear(message);
  return none();
}

// The source is copied before anything changes, since it may be this message's ancestor or child.
MessageRef copy_of_argument(MessageObject* self, PyObject* source) {
  MessageRef copy = clone(*as_message(source, self->message->type_info()).message);
  self->edit();
  return copy;
}

Object merge_from(MessageObject* self, PyObject* source) {
  const MessageRef copy = copy_of_argument(self, source);
  merge(*self->message, std::move(*copy));
  self->adopt_merged_children();
  return none();
}

Object copy_from(MessageObject* self, PyObject* source) {
  if (source == self) return none();
  const MessageRef copy = copy_of_argument(self, source);
  Message& message = *self->message;
  // Whoever holds an unset child or an empty list sees it filled.
  for (const Field& field : message.type_info().fields) {
    if (has_field(message, field)) self->detach(field);
  }
  clear(message);
  merge(message, std::move(*copy));
  self->adopt_merged_children();
  return none();
}

Object deep_copy(MessageObject* self, PyObject*) { return wrap(clone(*self->message)); }

// The wire format does not say in which folder unloaded tensors lie. The bytes of a message that
// has some are of this subclass, and hold a copy of the message, which stands in for parsing them.
PyObject* bytes_with_origins;

Object with_origins(const Object& bytes, const Message& message) {
  Object made =
      Object::steal(PyObject_CallFunctionObjArgs(bytes_with_origins, bytes.get(), nullptr));
  check(PyObject_SetAttrString(made.get(), "_message", wrap(clone(message)).get()));
  return made;
}

Object merge_from_string(MessageObject* self, PyObject* data) {
  const BorrowedBuffer bytes(data);
  if (Py_IS_TYPE(data, reinterpret_cast<PyTypeObject*>(bytes_with_origins))) {
    const Object source = Object::borrow(data).attribute("_message");
    if (Py_IS_TYPE(source.get(), Py_TYPE(self))) {
      merge_from(self, source.get());
      return integer(bytes.len);
    }
  }
  Message& message = self->edit();
  try {
    if (PyBytes_CheckExact(data)) {
      decode_into(message, share_bytes(data));
    } else {
      decode_into(message, bytes.view());
    }
  } catch (const DecodeError& error) {
    self->adopt_merged_children();
    throw DecodeError("cannot parse " + std::string(message.type_info().name) + ": " +
                      error.what());
  }
  self->adopt_merged_children();
  return integer(bytes.len);
}

Object parse_from_string(MessageObject* self, PyObject* data) {
  clear_method(self, nullptr);
  return merge_from_string(self, data);
}

Object from_string(PyObject* python_class, PyObject* data) {
  Object created = wrap(MessageRef(type_of_class(python_class)));
  merge_from_string(&as_message(created.get()), data);
  return created;
}

// The output is always deterministic, so that option changes nothing.
Object serialize(MessageObject* self, PyObject* arguments, PyObject* keywords) {
  static const char* names[] = {"deterministic", nullptr};
  int deterministic;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|p", const_cast<char**>(names),
                                   &deterministic)) {
    throw PythonError();
  }
  const Encoder encoder(*self->message);
  Object bytes = Object::steal(PyBytes_FromStringAndSize(nullptr, encoder.size()));
  encoder.write_to(PyBytes_AS_STRING(bytes.get()));
  return encoder.drops_data_origins() ? with_origins(bytes, *self->message) : bytes;
}

Object byte_size(MessageObject* self, PyObject*) { return integer(Encoder(*self->message).size()); }

Object list_fields(MessageObject* self, PyObject*) {
  const Object descriptors =
      Object::borrow(self).attribute("DESCRIPTOR").attribute("fields_by_number");
  Object pairs = Object::steal(PyList_New(0));
  for (const Field& field : self->message->type_info().fields) {
    if (!has_field(*self->message, field)) continue;
    const Object value = get_field(self, &field);
    const Object key =
        Object::steal(PyObject_GetItem(descriptors.get(), integer(field.number).get()));
    check(PyList_Append(pairs.get(), Object::steal(PyTuple_Pack(2, key.get(), value.get())).get()));
  }
  return pairs;
}

Object set_in_parent(MessageObject* self, PyObject*) {
  self->edit();
  return none();
}

Object discard_unknown(MessageObject* self, PyObject*) {
  discard_unknown_fields(self->edit());
  return none();
}

Object is_initialized(MessageObject*, PyObject*) { return boolean(true); }
Object initialization_errors(MessageObject*, PyObject*) { return Object::steal(PyList_New(0)); }

Object compare(MessageObject* self, PyObject* other, int operation) {
  if ((operation != Py_EQ && operation != Py_NE) || Py_TYPE(other) != Py_TYPE(self)) {
    return Object::borrow(Py_NotImplemented);
  }
  const bool equal = self == other || *self->message == *as_message(other).message;
  return boolean(equal == (operation == Py_EQ));
}

Object get_class(PyObject* self, void*) { return Object::steal(PyObject_Type(self)); }

PyTypeObject* make_base_class() {
  // All classes look alike to CPython, which would let an instance change its class for another.
  static PyGetSetDef properties[] = {{"__class__", guarded<get_class, getter>()}, {}};
  static PyMethodDef methods[] = {
      method<byte_size>("ByteSize", METH_NOARGS,
                        "The length of what SerializeToString would give."),
      method<clear_method>("Clear", METH_NOARGS, "Unsets every field."),
      method<clear_field_method>("ClearField", METH_O,
                                 "Unsets the field of this name, or the member of this oneof."),
      method<copy_from>("CopyFrom", METH_O,
                        "Becomes equal to another message of its type. Large payloads are shared."),
      method<discard_unknown>("DiscardUnknownFields", METH_NOARGS,
                              "Drops the fields that are not in the schema, at any depth."),
      method<initialization_errors>("FindInitializationErrors", METH_NOARGS,
                                    "An empty list: no ONNX message has a required field."),
      method<from_string>("FromString", METH_O | METH_CLASS,
                          "A new message from the wire format, or DecodeError."),
      method<has_field_method>("HasField", METH_O,
                               "Whether the singular field or the oneof of this name is set."),
      method<is_initialized>("IsInitialized", METH_VARARGS,
                             "True: no ONNX message has a required field."),
      method<list_fields>("ListFields", METH_NOARGS,
                          "The descriptor and the value of each field that is set."),
      method<merge_from>("MergeFrom", METH_O,
                         "Takes another message's set fields, and appends its lists."),
      method<merge_from_string>("MergeFromString", METH_O,
                                "MergeFrom for the wire format. Returns the number of bytes."),
      method<parse_from_string>("ParseFromString", METH_O, "Clear, then MergeFromString."),
      method<serialize>("SerializePartialToString", METH_VARARGS | METH_KEYWORDS,
                        "The same as SerializeToString."),
      method<serialize>("SerializeToString", METH_VARARGS | METH_KEYWORDS,
                        "The wire format, which is always deterministic."),
      method<set_in_parent>("SetInParent", METH_NOARGS,
                            "Makes this child set in its parent, even if it is empty."),
      method<which_oneof>("WhichOneof", METH_O,
                          "The name of this oneof's member that is set, or None."),
      method<create>("_make", METH_FASTCALL | METH_KEYWORDS | METH_CLASS),
      method<deep_copy>("__copy__", METH_NOARGS),
      method<deep_copy>("__deepcopy__", METH_VARARGS),
      {},
  };
  return make_type("zonnx._core.Message", sizeof(MessageObject),
                   Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   {{Py_tp_methods, methods},
                    {Py_tp_getset, properties},
                    {Py_tp_richcompare, guarded<compare>()},
                    {Py_tp_hash, reinterpret_cast<void*>(PyObject_HashNotImplemented)},
                    {Py_sq_contains, guarded<contains>()}});
}

// What a class is made from must outlive it, so the name and the properties are never freed.
MessageClass make_class(const MessageType& type) {
  MessageClass made;
  auto* properties = new PyGetSetDef[type.fields.size() + 1]{};
  for (const Field& field : type.fields) {
    properties[made.field_names.size()] = {field.name.data(), guarded<get_field, getter>(),
                                           guarded<set_field, setter>(), nullptr,
                                           const_cast<Field*>(&field)};
    made.field_names.push_back(
        Object::steal(PyUnicode_InternFromString(field.name.data())).release());
  }
  made.type =
      make_type(strdup(("zonnx." + std::string(type.name)).c_str()), sizeof(MessageObject), 0,
                {{Py_tp_new, guarded<create_empty>()},
                 {Py_tp_init, guarded<initialize>()},
                 {Py_tp_dealloc, reinterpret_cast<void*>(destroy_message_object)},
                 {Py_tp_getset, properties}},
                message_base);
#ifndef Py_LIMITED_API
  made.type->tp_vectorcall = guarded<call_class, vectorcallfunc>();
#endif
  return made;
}

}  // namespace

void add_message_types(PyObject* module) {
  message_base = make_base_class();
  check(PyModule_AddType(module, message_base));
  const Object by_name = Object::steal(PyDict_New());
  for (const MessageType& type : message_types()) {
    auto* made = reinterpret_cast<PyObject*>(message_classes.emplace_back(make_class(type)).type);
    check(PyDict_SetItemString(by_name.get(), type.name.data(), made));
  }
  check(PyModule_AddObjectRef(module, "message_types", by_name.get()));
  bytes_with_origins =
      PyObject_CallFunction(reinterpret_cast<PyObject*>(&PyType_Type), "s(O){ss}",
                            "BytesWithOrigins", &PyBytes_Type, "__module__", "zonnx._core");
  check(PyModule_AddObjectRef(module, "BytesWithOrigins", bytes_with_origins));
}

}  // namespace zonnx::python
