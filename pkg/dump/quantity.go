package dump

import (
	"bytes"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"
)

const (
	maxDigits         = 100
	maxExponentDigits = 3
)

// checkQuantities refuses a quantity such as 1e-99999999, or one of a million digits, which
// Kubernetes' parser would work out digit by digit. A hash can look like that too, so it spoils every
// such number in a copy of the text, and lets the object's type tell whether one was in a quantity.
func checkQuantities(text []byte, k kind) error {
	var spoilt []byte
	digits := 0
	for i, c := range text {
		if digits++; c < '0' || c > '9' {
			digits = 0
		}
		if digits > maxDigits || (c == 'e' || c == 'E') && isLongExponent(text[i+1:]) {
			if spoilt == nil {
				spoilt = bytes.Clone(text)
			}
			spoilt[i] = 'a' // A hex digit, in case this is part of a \u escape.
		}
	}
	if spoilt == nil {
		return nil
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(spoilt, k.new())
	if inNumber, _ := kjson.SyntaxErrorOffset(err); inNumber || errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrSuffix) {
		return fmt.Errorf("a quantity is malformed, or has an exponent of more than %d digits, "+
			"or more than %d digits in a row", maxExponentDigits, maxDigits)
	}
	return err
}

// isLongExponent reports whether text starts with too many digits, which no lower-case letter follows.
func isLongExponent(text []byte) bool {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		text = text[1:]
	}
	for digits, c := range text {
		if c < '0' || c > '9' {
			return digits > maxExponentDigits && (c < 'a' || c > 'z')
		}
	}
	return false
}
