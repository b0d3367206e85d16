"""Tell a torch's C++ string ABI from its library."""


def has_new_string_abi(libc10: bytes) -> bool:
    # c10::Error's constructor takes a std::string, so its mangled name shows the ABI.
    return b"_ZN3c105ErrorC1ENS_14SourceLocationENSt7__cxx11" in libc10
