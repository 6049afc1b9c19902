package stmt

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
)

// Value converts a parameter to one of the types that a driver takes.
func Value(arg any) (driver.Value, error) {
	switch value := arg.(type) {
	case string, int64:
		return arg, nil
	case *string:
		if value != nil {
			return *value, nil
		}
	case driver.Valuer:
		return value.Value()
	}
	switch named := reflect.Indirect(reflect.ValueOf(arg)); {
	case named.Kind() == reflect.String:
		return named.String(), nil
	case named.CanInt():
		return named.Int(), nil
	}
	return driver.DefaultParameterConverter.ConvertValue(arg)
}

// Values is a row apart from its connection, in the types that Value returns.
type Values []any

// RawRow is a Row of a driver.
type RawRow interface{ Values() (Values, error) }

// ValuesOf is Value for each of some fields.
func ValuesOf(fields []any) (Values, error) {
	values := Values(slices.Clone(fields))
	return values, values.Convert()
}

// Convert puts the Value of each field in its place.
func (v Values) Convert() (err error) {
	for i := 0; i < len(v) && err == nil; i++ {
		v[i], err = Value(v[i])
	}
	return err
}

// Scan implements Row.
func (v Values) Scan(into ...any) error {
	if len(v) != len(into) {
		return fmt.Errorf("a row of %d columns was read into %d fields", len(v), len(into))
	}
	for i, field := range into {
		if err := Assign(field, v[i]); err != nil {
			return fmt.Errorf("column %d: %w", i+1, err)
		}
	}
	return nil
}

// Assign stores a value in the field to which a pointer leads.
func Assign(field, value any) error {
	text, isText := value.(string)
	number, isNumber := value.(int64)
	switch field := field.(type) {
	case *string:
		if *field = text; isText {
			return nil
		}
	case *int64:
		if *field = number; isNumber {
			return nil
		}
	case *[]byte:
		if *field = []byte(text); isText {
			return nil
		}
	case sql.Scanner:
		return field.Scan(value)
	}
	switch to := reflect.ValueOf(field).Elem(); {
	case to.Kind() == reflect.Pointer && value == nil:
		to.SetZero()
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return Assign(to.Interface(), value)
	case to.Kind() == reflect.String && isText:
		to.SetString(text)
	case to.CanInt() && isNumber:
		to.SetInt(number)
	case to.Kind() == reflect.Bool && isNumber:
		to.SetBool(number != 0)
	case to.CanFloat() && isNumber:
		to.SetFloat(float64(number))
	case reflect.TypeOf(value) == to.Type():
		to.Set(reflect.ValueOf(value))
	default:
		return fmt.Errorf("a %T does not fit a %T", value, field)
	}
	return nil
}
