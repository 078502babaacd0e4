/* The capsules of Python's DLPack protocol: the one thing that introspection can't make. */
#define Py_LIMITED_API 0x03090000
#include <Python.h>
#include <dlpack/dlpack.h>
#include <stdlib.h>

/* A consumer renames the capsule when it takes the tensor over. */
#define UNUSED "dltensor"
#define USED "used_dltensor"
#define UNUSED_VERSIONED "dltensor_versioned"

/* This is DLManagedTensorVersioned of DLPack 1.0, which older headers lack. */
typedef struct Versioned {
  uint32_t major, minor;
  DLManagedTensor *manager_ctx;
  void (*deleter) (struct Versioned *self);
  uint64_t flags;
  DLTensor dl_tensor;
} Versioned;

constexpr uint64_t FLAG_IS_COPIED = 1 << 1;

static void
delete_if_unused (PyObject *capsule)
{
  if (PyCapsule_IsValid (capsule, UNUSED)) {
    DLManagedTensor *managed = PyCapsule_GetPointer (capsule, UNUSED);

    managed->deleter (managed);
  }
}

static PyObject *
pack (PyObject *module, PyObject *address)
{
  DLManagedTensor *managed = PyLong_AsVoidPtr (address);
  PyObject *capsule =
      PyErr_Occurred () ? nullptr : PyCapsule_New (managed, UNUSED, delete_if_unused);

  if (managed && !capsule)
    managed->deleter (managed);
  return capsule;
}

static void
delete_versioned (Versioned *self)
{
  self->manager_ctx->deleter (self->manager_ctx);
  free (self);
}

static void
delete_versioned_if_unused (PyObject *capsule)
{
  if (PyCapsule_IsValid (capsule, UNUSED_VERSIONED))
    delete_versioned (PyCapsule_GetPointer (capsule, UNUSED_VERSIONED));
}

/* NumPy lets nobody write to a tensor unless it comes in the versioned form. */
static PyObject *
pack_copy (PyObject *module, PyObject *address)
{
  DLManagedTensor *managed = PyLong_AsVoidPtr (address);

  if (!managed)
    return nullptr;

  Versioned *versioned = malloc (sizeof *versioned);
  if (!versioned) {
    managed->deleter (managed);
    return PyErr_NoMemory ();
  }
  *versioned = (Versioned){ .major = 1,
                            .manager_ctx = managed,
                            .deleter = delete_versioned,
                            .flags = FLAG_IS_COPIED,
                            .dl_tensor = managed->dl_tensor };
  PyObject *capsule = PyCapsule_New (versioned, UNUSED_VERSIONED, delete_versioned_if_unused);
  if (!capsule)
    delete_versioned (versioned);
  return capsule;
}

static PyObject *
unpack (PyObject *module, PyObject *capsule)
{
  void *managed = PyCapsule_GetPointer (capsule, UNUSED);
  PyObject *address = managed ? PyLong_FromVoidPtr (managed) : nullptr;

  if (address)
    PyCapsule_SetName (capsule, USED);
  return address;
}

PyMODINIT_FUNC PyInit__capsule (void);

PyMODINIT_FUNC
PyInit__capsule (void)
{
  static PyMethodDef methods[] = {
    { "pack", pack, METH_O, "Makes a capsule that owns the DLManagedTensor at an address." },
    { "pack_copy", pack_copy, METH_O, "Does the same for a copy, in the versioned form." },
    { "unpack", unpack, METH_O, "Takes a capsule's DLManagedTensor, and returns its address." },
    {},
  };
  static PyModuleDef module = { PyModuleDef_HEAD_INIT, "gstdepth._capsule", nullptr, 0, methods };

  return PyModuleDef_Init (&module);
}
