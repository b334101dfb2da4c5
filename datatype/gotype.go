package datatype

import (
	"reflect"
	"sync"
)

// goTypes maps a reflect.Type to its Type. A program has a fixed number.
var goTypes sync.Map

// Of returns the type of the Go type T: a number, a bool, a [Pair], or an
// array or struct of such. Unexported fields are included; padding and fields
// named _ are gaps. The extent is the size of T. A T that holds a pointer in
// any form (a string, slice, map, channel, function, interface or uintptr
// too) is refused, since it would mean nothing to another process.
func Of[T any]() (Type, error) {
	goType := reflect.TypeFor[T]()
	if t, ok := goTypes.Load(goType); ok {
		return t.(Type), nil
	}
	t, err := fromGo(goType, goType.String())
	if err != nil {
		return nil, err
	}
	first, _ := goTypes.LoadOrStore(goType, t)
	return first.(Type), nil
}

// fromGo derives the type of t, which errors call path.
func fromGo(t reflect.Type, path string) (Type, error) {
	if b := basicFor(t); b != 0 {
		return b, nil
	}
	switch t.Kind() {
	case reflect.Array:
		elem, err := fromGo(t.Elem(), path+"[]")
		if err != nil {
			return nil, err
		}
		return Contiguous(t.Len(), elem)
	case reflect.Struct:
		return fromGoStruct(t, path)
	}
	return nil, invalidf("%s is a %v, which holds a pointer", path, t)
}

func fromGoStruct(t reflect.Type, path string) (Type, error) {
	var fields []Field
	for f := range t.Fields() {
		// A blank field is checked too, since ViewValues can reach it.
		elem, err := fromGo(f.Type, path+"."+f.Name)
		if err != nil {
			return nil, err
		}
		if f.Name != "_" {
			fields = append(fields, Field{Offset: int(f.Offset), Count: 1, Type: elem})
		}
	}
	unpadded, err := Struct(fields...)
	if err != nil {
		return nil, err
	}
	return Resized(0, int(t.Size()), unpadded)
}
