/* The capsules of Python's DLPack protocol: the one thing that introspection can't make. */
#define Py_LIMITED_API 0x03090000
#include <Python.h>
#include <dlpack/dlpack.h>

/* A consumer renames the capsule when it takes the tensor over. */
#define UNUSED "dltensor"
#define USED "used_dltensor"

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
    { "unpack", unpack, METH_O, "Takes a capsule's DLManagedTensor, and returns its address." },
    {},
  };
  static PyModuleDef module = { PyModuleDef_HEAD_INIT, "gstdepth._capsule", nullptr, 0, methods };

  return PyModuleDef_Init (&module);
}
