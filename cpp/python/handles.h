// The Python objects that stand for messages and repeated fields, and how they follow edits.
//
// A message has at most one MessageObject, found through Message::binding. Two kinds of object
// depend on another message's: a repeated field, and a child that was read while unset, which joins
// its parent on the first write. Each owns a reference to that MessageObject and is listed in it.
// Nothing points into a vector, and references only lead upwards, so there are no cycles to
// collect.
#pragma once

#include <vector>

#include "python.h"
#include "zonnx/fields.h"

namespace zonnx::python {

struct MessageObject;

struct Dependent : PyObject {
  MessageObject* owner;
  const Field* field;
  Dependent* next;

  void link(MessageObject& new_owner, const Field& new_field);
  /// Returns the reference to the owner.
  Object unlink();
};

struct MessageObject : Dependent {
  MessageRef message;
  Dependent* dependents;

  /// The message, for writing: an unset child and all its unset ancestors become set.
  Message& edit() {
    if (owner) join_parents();
    return *message;
  }

  Dependent* dependent(const Field& of) const {
    Dependent* found = dependents;
    while (found && found->field != &of) found = found->next;
    return found;
  }

  /// Before a field is cleared: whoever holds its object keeps the contents, apart from `message`.
  void detach(const Field& cleared);

  /// After a merge: children that were read while unset now stand for what was merged in.
  void adopt_merged_children();

 private:
  void join_parents();
};

/// The Python class of a message type.
struct MessageClass {
  PyTypeObject* type;
  /// Interned, in the order of MessageType::fields.
  std::vector<PyObject*> field_names;
};

extern PyTypeObject* message_base;
extern std::vector<MessageClass> message_classes;

inline const MessageClass& class_of(const MessageType& type) {
  return message_classes[&type - message_types().data()];
}

/// The object that stands for `message`.
Object wrap(const MessageRef& message);
void destroy_message_object(MessageObject* self);

/// These raise TypeError for any other object.
MessageObject& as_message(PyObject* object);
MessageObject& as_message(PyObject* object, const MessageType& type);

/// The message in `object`, for reading.
template <class M>
const M& unwrap(PyObject* object) {
  return static_cast<const M&>(*as_message(object, type_of<M>()).message);
}

const Field* find_field(const MessageType& type, PyObject* name);
/// Raises ValueError if there is none.
const Field& field_named(const MessageType& type, PyObject* name);

}  // namespace zonnx::python
